package org.example.llm;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.HalfFloat;

/** The tensors in a folder's safetensors files. Each has the length of a JSON header, that header, and the data. */
final class Safetensors implements Weights.Source {
    static final String INDEX = "model.safetensors.index.json";
    private static final int LONGEST_HEADER = 100_000_000;

    private record Entry(String dtype, long[] shape, long[] data_offsets) { }

    private record Tensor(Path file, long start, String type, long[] shape) { }

    private final Path folder;
    private final Map<String, Tensor> tensors = new HashMap<>();

    Safetensors(Path folder) {
        this.folder = folder;
        for (String name : files(folder)) {
            Path file = folder.resolve(name);
            if (!Files.isRegularFile(file)) {
                throw new ModelException("There is no " + file);
            }
            try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
                readHeader(file, in);
            } catch (IOException | RuntimeException e) {
                throw new ModelException(file + " is damaged", e);
            }
        }
    }

    /** Returns the names of the files that the folder should have. */
    static List<String> files(Path folder) {
        if (!Files.exists(folder.resolve(INDEX))) {
            return List.of("model.safetensors");
        }
        if (Config.json(folder.resolve(INDEX)).get("weight_map") instanceof JsonObject map && map.asMap().values()
                .stream().allMatch(file -> file.isJsonPrimitive() && file.getAsString().matches("\\w[\\w.-]*"))) {
            return map.asMap().values().stream().map(JsonElement::getAsString).distinct().toList();
        }
        throw new ModelException(folder.resolve(INDEX) + " does not list files of its own folder");
    }

    private void readHeader(Path file, RandomAccessFile in) throws IOException {
        long length = Long.reverseBytes(in.readLong());
        if (length < 0 || length > Math.min(LONGEST_HEADER, in.length())) {
            throw new IOException("it has no header");
        }
        byte[] text = new byte[(int) length];
        in.readFully(text);
        Gson gson = new Gson();
        JsonObject header = gson.fromJson(new String(text, StandardCharsets.UTF_8), JsonObject.class);
        header.remove("__metadata__");
        for (String name : header.keySet()) {
            Entry entry = gson.fromJson(header.get(name), Entry.class);
            if (entry.data_offsets[1] > in.length() - in.getFilePointer()) {
                throw new IOException("it ends before " + name + " does");
            }
            tensors.put(name, new Tensor(file, in.getFilePointer() + entry.data_offsets[0], entry.dtype, entry.shape));
        }
    }

    @Override
    public void read(String name, Matrix into, int firstRow, int rows) {
        Tensor tensor = tensors.get(name);
        if (tensor == null) {
            throw new ModelException("The model in " + folder + " has no " + name);
        }
        long[] shape = rows == 1 ? new long[] {into.columns} : new long[] {rows, into.columns};
        if (!Arrays.equals(tensor.shape, shape) || !Arrays.asList("BF16", "F16", "F32").contains(tensor.type)) {
            throw new ModelException(name + " in " + tensor.file + " is " + tensor.type + " "
                    + Arrays.toString(tensor.shape) + ", not BF16, F16 or F32 " + Arrays.toString(shape));
        }
        long rowBytes = (long) into.columns * (tensor.type.equals("F32") ? 4 : 2);
        int most = (int) (Integer.MAX_VALUE / rowBytes); // that one mapping holds
        try (FileChannel channel = FileChannel.open(tensor.file)) {
            for (int done = 0; done < rows; done += most) {
                int count = Math.min(most, rows - done);
                MappedByteBuffer bytes = channel.map(FileChannel.MapMode.READ_ONLY, tensor.start + done * rowBytes,
                        count * rowBytes);
                bytes.order(ByteOrder.LITTLE_ENDIAN);
                int first = firstRow + done;
                IntStream.range(0, count).parallel()
                        .forEach(row -> into.setRow(first + row, decode(bytes, tensor.type, row, into.columns)));
            }
        } catch (IOException e) {
            throw new ModelException("Cannot read " + tensor.file, e);
        }
    }

    private static float[] decode(MappedByteBuffer bytes, String type, int row, int columns) {
        boolean isFloat = type.equals("F32");
        boolean isHalf = type.equals("F16");
        float[] values = new float[columns];
        for (int i = 0, at = row * columns; i < columns; i++, at++) {
            values[i] = isFloat ? bytes.getFloat(4 * at)
                    : isHalf ? new HalfFloat(bytes.getShort(2 * at)).getFloat32()
                    : BFloat16.bf16ToFloat(bytes.getShort(2 * at));
        }
        return values;
    }
}
