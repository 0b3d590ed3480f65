package gyre.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.LongArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** A numeric column, and its position in a row. */
record Column(String name, Type type, int position) implements Serializable {
    /** Each has Spark's name for it. */
    enum Type {
        INT(IntArray::new), BIGINT(LongArray::new), FLOAT(FloatArray::new), DOUBLE(DoubleArray::new);

        private final IntFunction<TornadoNativeArray> allocator;

        Type(IntFunction<TornadoNativeArray> allocator) {
            this.allocator = allocator;
        }
    }

    static Column of(StructField field, int position) {
        String type = field.dataType().sql();
        return Arrays.stream(Type.values()).filter(each -> each.name().equals(type)).findAny()
                .map(found -> new Column(field.name(), found, position))
                .orElseThrow(() -> new IllegalArgumentException("The column `" + field.name() + "` is " + type
                        + ", but a batch holds only " + Arrays.toString(Type.values()) + ": cast it"));
    }

    /** Finds a name as Spark does: bare or in backticks, and in any letter case unless that tells two columns apart. */
    static int find(List<String> names, String typed) {
        boolean isQuoted = typed != null && typed.matches("`.+`") && !names.contains(typed);
        String name = isQuoted ? typed.substring(1, typed.length() - 1).replace("``", "`") : typed;
        List<String> matches = names.stream().filter(each -> each.equalsIgnoreCase(name)).toList();
        if (matches.contains(name)) {
            matches = matches.stream().filter(name::equals).toList();
        }
        if (matches.size() != 1) {
            throw new IllegalArgumentException((matches.isEmpty() ? "There is no" : "There is more than one")
                    + " column `" + name + "` among " + names);
        }
        return names.indexOf(matches.get(0));
    }

    TornadoNativeArray allocate(int rows) {
        return type.allocator.apply(rows);
    }

    void load(TornadoNativeArray array, int index, InternalRow row) {
        switch (type) {
            case INT -> ((IntArray) array).set(index, row.getInt(position));
            case BIGINT -> ((LongArray) array).set(index, row.getLong(position));
            case FLOAT -> ((FloatArray) array).set(index, row.getFloat(position));
            default -> ((DoubleArray) array).set(index, row.getDouble(position));
        }
    }

    Object get(TornadoNativeArray array, int index) {
        return switch (type) {
            case INT -> ((IntArray) array).get(index);
            case BIGINT -> ((LongArray) array).get(index);
            case FLOAT -> ((FloatArray) array).get(index);
            case DOUBLE -> ((DoubleArray) array).get(index);
        };
    }
}
