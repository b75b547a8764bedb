import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.reflect.Method;

/**
 * Evaluates .xml files in JFML and .fcl files in jFuzzyLogic, whichever is on the class path.
 * An input line holds, between tabs: a path, input names, output names, and then points.
 */
public class Evaluate {
    public static void main(String[] arguments) throws Exception {
        var reader = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line : reader.lines().toList()) {
            String[] fields = line.split("\t"), inputNames = fields[1].split(" ");
            boolean isFml = fields[0].endsWith(".xml");
            var loader = Class.forName(isFml ? "jfml.JFML" : "net.sourceforge.jFuzzyLogic.FIS");
            Object source = isFml ? new File(fields[0]) : fields[0];
            Object system = loader.getMethod("load", source.getClass()).invoke(null, source);
            Method setInput = isFml
                ? system.getClass().getMethod("setVariableValue", String.class, float.class)
                : system.getClass().getMethod("setVariable", String.class, double.class);
            Method getVariable = system.getClass().getMethod("getVariable", String.class);
            for (int row = 3; row < fields.length; row++) {
                String[] values = fields[row].split(" ");
                for (int index = 0; index < values.length; index++) {
                    setInput.invoke(system, inputNames[index], Float.valueOf(values[index]));
                }
                system.getClass().getMethod("evaluate").invoke(system);
                for (String name : fields[2].split(" ")) {
                    Object output = getVariable.invoke(system, name);
                    System.out.print(output.getClass().getMethod("getValue").invoke(output) + " ");
                }
            }
            System.out.println();
        }
    }
}
