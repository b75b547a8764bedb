"""One small system in each format. At x = 2, low is 0.8 and high is 0.2."""

FIS = """[System]
Name='demo'
Type='sugeno'
Version=2.0
NumInputs=1
NumOutputs=1
NumRules=2
AndMethod='prod'
OrMethod='probor'
ImpMethod='prod'
AggMethod='sum'
DefuzzMethod='wtaver'

[Input1]
Name='x'
Range=[0 10]
NumMFs=2
MF1='low':'trimf',[-10 0 10]
MF2='high':'trimf',[0 10 20]

[Output1]
Name='y'
Range=[0 10]
NumMFs=2
MF1='none':'constant',[0]
MF2='ten':'constant',[10]

[Rules]
1, 1 (1) : 1
2, 2 (1) : 1
"""
FLL = """Engine: demo
InputVariable: x
  enabled: true
  range: 0 10
  term: low Ramp 10 0
  term: high Ramp 0 10
OutputVariable: y
  range: 0 10
  aggregation: Maximum
  defuzzifier: WeightedAverage
  default: nan
  term: none Constant 0
  term: ten Constant 10
RuleBlock: rules
  conjunction: Minimum
  disjunction: Maximum
  activation: General
  rule: if x is low then y is none
  rule: if x is high then y is ten
"""
FCL = """FUNCTION_BLOCK demo
VAR_INPUT
  x : REAL;
END_VAR
VAR_OUTPUT
  y : REAL;
END_VAR
FUZZIFY x
  TERM low := (0, 1) (10, 0);
  TERM high := (0, 0) (10, 1);
END_FUZZIFY
DEFUZZIFY y
  TERM none := 0;
  TERM ten := 10;
  METHOD : COGS;
END_DEFUZZIFY
RULEBLOCK rules
  AND : MIN;
  ACCU : MAX;
  RULE 1 : IF x IS low THEN y IS none;
  RULE 2 : IF x IS high THEN y IS ten;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
FML = """<?xml version="1.0" encoding="UTF-8"?>
<fuzzySystem xmlns="http://www.ieee1855.org" name="demo">
<knowledgeBase>
<fuzzyVariable name="x" domainleft="0" domainright="10" type="input">
<fuzzyTerm name="low"><leftLinearShape param1="0" param2="10"/></fuzzyTerm>
<fuzzyTerm name="high"><rightLinearShape param1="0" param2="10"/></fuzzyTerm>
</fuzzyVariable>
<tskVariable name="y" type="OUTPUT">
<tskTerm name="none" order="0"><tskValue>0</tskValue></tskTerm>
<tskTerm name="ten" order="0"><tskValue>10</tskValue></tskTerm>
</tskVariable>
</knowledgeBase>
<tskRuleBase name="rules" andMethod="MIN">
<tskRule name="r1">
<antecedent><clause><variable>x</variable><term>low</term></clause></antecedent>
<tskConsequent><tskThen>
<tskClause><variable>y</variable><term>none</term></tskClause>
</tskThen></tskConsequent>
</tskRule>
<tskRule name="r2">
<antecedent><clause><variable>x</variable><term>high</term></clause></antecedent>
<tskConsequent><tskThen>
<tskClause><variable>y</variable><term>ten</term></tskClause>
</tskThen></tskConsequent>
</tskRule>
</tskRuleBase>
</fuzzySystem>
"""
FILES = {"fis": FIS, "fll": FLL, "fcl": FCL, "fml": FML}


def replace_parts(text, *changes):
    """Return the text with each old part replaced by the new one that follows it."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def compute_weighted_average(ten, none=0.8):
    """Return the result when the two rules have these strengths."""
    return 10 * ten / (ten + none)
