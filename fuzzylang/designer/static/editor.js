// The text editor. See views/editor.py for how it stays equal to the session's text.
import * as CM from "nicegui-codemirror";

const TOKEN = /(#.*)|("(?:\\.|[^"\\\n])*")|(\d+\.?\d*(?:e[-+]?\d+)?)|([\p{L}_][\p{L}\p{M}\p{N}_-]*)|\|/giu;
const fromServer = CM.Annotation.define();
const setMarks = CM.StateEffect.define();
const markField = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (marks, { effects, changes }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? marks.map(changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});

function createHighlighter(words) {
  const getClass = (match) => {
    const [, comment, string, number, word] = match;
    if (!word) return comment ? "comment" : string ? "string" : number ? "number" : "bar";
    if (Object.hasOwn(words, word.toLowerCase())) return words[word.toLowerCase()];
    return match.input[match.index + word.length] === "(" && "function";
  };
  const decorator = new CM.MatchDecorator({
    regexp: TOKEN,
    decorate(add, from, to, match) {
      const name = getClass(match);
      if (name) add(from, to, CM.Decoration.mark({ class: `token-${name}` }));
    },
  });
  return CM.ViewPlugin.define(
    (view) => ({
      marks: decorator.createDeco(view),
      update(update) {
        this.marks = decorator.updateDeco(update, this.marks);
      },
    }),
    { decorations: (plugin) => plugin.marks },
  );
}

// The server counts columns in code points from 1, and CodeMirror in UTF-16 units.
const toOffset = (line, column) => line.from + [...line.text].slice(0, column - 1).join("").length;

export default {
  props: { json: { default: "[]" }, words: Object },
  emits: ["ready", "splice", "complete"],
  template: `<div class="code-editor"></div>`,
  watch: { json: "showDiagnostics" },
  mounted() {
    this.completionId = 0;
    const languageData = [{ autocomplete: this.requestCompletion, commentTokens: { line: "#" } }];
    // The page handles these keys, so that one history covers both typing and gestures.
    const pageKeys = ["Mod-z", "Mod-y", "Mod-Shift-z", "Mod-u", "Alt-u"];
    this.view = new CM.EditorView({
      parent: this.$el,
      extensions: [
        CM.Prec.highest(CM.keymap.of(pageKeys.map((key) => ({ key, run: () => true })))),
        CM.basicSetup,
        CM.EditorView.lineWrapping,
        markField,
        createHighlighter(this.words),
        CM.EditorState.languageData.of(() => languageData),
        CM.EditorView.contentAttributes.of({ "aria-label": "Rule-base text" }),
        CM.EditorView.updateListener.of(this.sendChange),
      ],
    });
    this.$emit("ready");
  },
  unmounted() {
    this.view.destroy();
  },
  methods: {
    sendChange({ docChanged, transactions, changes, startState, state }) {
      if (!docChanged || transactions.some((item) => item.annotation(fromServer))) return;
      let from = Infinity;
      let to = 0;
      changes.iterChangedRanges((start, stop) => ([from, to] = [Math.min(from, start), stop]));
      const start = startState.doc.lineAt(from).number - 1;
      const stop = startState.doc.lineAt(to).number;
      const newStop = stop + state.doc.lines - startState.doc.lines;
      const lines = [...state.doc.iterLines(start + 1, newStop + 1)];
      this.$emit("splice", { revision: this.revision, start, stop, lines });
    },
    applyChange({ revision, start, stop, lines }) {
      const { doc } = this.view.state;
      const toLine = (number) => doc.line(Math.min(number, doc.lines));
      let [from, to] = [toLine(start + 1).from, toLine(stop ?? doc.lines).to];
      let insert = lines.join("\n");
      // Without its common prefix, the change leaves the cursor where it is.
      const previous = doc.sliceString(from, to);
      let length = 0;
      while (length < insert.length && insert[length] === previous[length]) length++;
      this.revision = revision;
      this.view.dispatch({
        changes: { from: from + length, to, insert: insert.slice(length) },
        annotations: [fromServer.of(true), CM.Transaction.addToHistory.of(false)],
        effects: stop === null ? [] : CM.EditorView.scrollIntoView(from),
      });
      if (stop === null) this.showDiagnostics();
    },
    showDiagnostics() {
      const { doc } = this.view.state;
      const diagnostics = JSON.parse(this.json).filter((item) => item.line <= doc.lines);
      const marks = diagnostics.flatMap(({ line: number, column, length, severity, text }) => {
        const line = doc.line(number);
        const [from, to] = [toOffset(line, column), toOffset(line, column + length)];
        const attributes = { title: text };
        const mark = CM.Decoration.mark({ class: `mark-${severity}`, attributes });
        const lineMark = CM.Decoration.line({ class: `line-${severity}`, attributes });
        return [lineMark.range(line.from), ...(from < to ? [mark.range(from, to)] : [])];
      });
      this.view.dispatch({ effects: setMarks.of(CM.Decoration.set(marks, true)) });
    },
    requestCompletion(context) {
      if (!context.explicit && !context.matchBefore(/[\p{L}_][\p{L}\p{N}_-]*|\bis /u)) return null;
      const line = context.state.doc.lineAt(context.pos);
      const column = [...line.text.slice(0, context.pos - line.from)].length + 1;
      this.$emit("complete", { id: ++this.completionId, line: line.number, column });
      this.pendingCompletion?.resolve(null);
      return new Promise((resolve) => (this.pendingCompletion = { resolve, line }));
    },
    resolveCompletion(id, column, options) {
      if (id !== this.completionId) return;
      const { resolve, line } = this.pendingCompletion;
      resolve({ from: toOffset(line, column), options, validFor: /^[\p{L}\p{N}_-]*$/u });
    },
    revealLine(number) {
      const { doc } = this.view.state;
      const { from } = doc.line(Math.min(number, doc.lines));
      const effects = CM.EditorView.scrollIntoView(from, { y: "center" });
      this.view.dispatch({ selection: { anchor: from }, effects });
      this.view.focus();
    },
  },
};
