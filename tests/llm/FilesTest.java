package org.example.llm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Fetching and reading a model's files, from a server of the test's own on loopback. */
class FilesTest {
    private static final String CONFIG = "{model_type: llama, hidden_size: 8, num_attention_heads: 2, "
            + "num_hidden_layers: 1, intermediate_size: 8, vocab_size: 8}";
    private static final String WEIGHTS = "model.safetensors";

    @TempDir
    Path cache;
    private final Map<String, byte[]> served = new ConcurrentHashMap<>();
    private final List<String> asked = new CopyOnWriteArrayList<>();
    private final ByteArrayOutputStream progress = new ByteArrayOutputStream();
    private volatile String broken = "";
    private HttpServer server;
    private Hub hub;

    @BeforeEach
    void startServer() throws IOException {
        serve("config.json", CONFIG);
        serve("tokenizer.json", "{}");
        serve("tokenizer_config.json", "{}");
        served.put(WEIGHTS, new byte[3 << 20]);
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/owner/model/resolve/main/", this::answer);
        server.start();
        hub = new Hub("http://127.0.0.1:" + server.getAddress().getPort(), null, cache, new PrintStream(progress));
    }

    @AfterEach
    void stopServer() {
        server.stop(0);
    }

    private void serve(String name, String text) {
        served.put(name, text.getBytes(StandardCharsets.UTF_8));
    }

    // An exception makes the server drop the connection.
    private void answer(HttpExchange exchange) throws IOException {
        String name = Path.of(exchange.getRequestURI().getPath()).getFileName().toString();
        byte[] bytes = served.get(name);
        asked.add(name);
        exchange.sendResponseHeaders(bytes == null ? 404 : 200, bytes == null ? -1 : bytes.length);
        if (bytes != null) {
            exchange.getResponseBody().write(bytes, 0, name.equals(broken) ? bytes.length / 2 : bytes.length);
            exchange.getResponseBody().flush();
        }
        if (name.equals(broken)) {
            throw new IOException("dropped");
        }
        exchange.close();
    }

    private static void assertRefused(String words, Executable call) {
        String message = assertThrows(ModelException.class, call).getMessage();
        assertTrue(message.contains(words) && !message.contains("\n"), message);
    }

    @Test
    void aWholeModelIsFetchedOnce() throws IOException {
        assertArrayEquals(served.get(WEIGHTS), Files.readAllBytes(hub.find("owner/model").resolve(WEIGHTS)));
        assertTrue(progress.toString().contains("#] 3 of 3 MB"), progress.toString());
        asked.clear();
        hub.find("owner/model");
        assertEquals(List.of(), asked);
    }

    @Test
    void anInterruptedFileIsNotKept() throws IOException {
        broken = WEIGHTS;
        assertRefused("Cannot fetch owner/model", () -> hub.find("owner/model"));
        try (Stream<Path> files = Files.list(cache.resolve("owner/model"))) {
            assertEquals(List.of("config.json", "tokenizer.json", "tokenizer_config.json"),
                    files.map(file -> file.getFileName().toString()).sorted().toList());
        }
        broken = "";
        assertEquals(3 << 20, Files.size(hub.find("owner/model").resolve(WEIGHTS)));
    }

    @Test
    void aMissingModelIsNamed() {
        assertRefused("no config.json for owner/other (HTTP 404)", () -> hub.find("owner/other"));
        assertRefused("neither a folder nor", () -> hub.find("/no/such/folder"));
        assertRefused("There is no " + cache.resolve("config.json"), () -> Config.read(hub.find(cache.toString())));
    }

    @Test
    void anUnsupportedModelKeepsItsWeights() {
        serve("config.json", CONFIG.replace("llama", "gpt2"));
        assertRefused("its model_type is \"gpt2\"", () -> hub.find("owner/model"));
        assertFalse(asked.contains(WEIGHTS));
    }

    @Test
    void anIndexMustNameFilesBesideIt() {
        serve(Safetensors.INDEX, "{weight_map: {a: \"../other\"}}");
        assertRefused("does not list files of its own folder", () -> hub.find("owner/model"));
    }

    private static byte[] tensor(String name, String type, ByteBuffer data) {
        byte[] header = ("{" + name + ": {dtype: " + type + ", shape: [2, 1], data_offsets: [0, " + data.capacity()
                + "]}}").getBytes(StandardCharsets.UTF_8);
        return little(8 + header.length + data.capacity()).putLong(header.length).put(header).put(data.array()).array();
    }

    private static ByteBuffer little(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Test
    void tensorsMayBeInSeveralFilesAndFormats() throws IOException {
        serve(Safetensors.INDEX, "{weight_map: {a: one, b: two}}");
        served.put("one", tensor("a", "F32", little(8).putFloat(1.5f).putFloat(-2)));
        served.put("two", tensor("b", "F16", little(4).putShort((short) 0x4200).putShort((short) 0xB800)));
        Path folder = hub.find("owner/model");
        Safetensors files = new Safetensors(folder);
        Matrix matrix = new Matrix.Floats(4, 1);
        files.read("a", matrix, 0, 2);
        files.read("b", matrix, 2, 2);
        assertArrayEquals(new float[] {1.5f, -2, 3, -0.5f},
                new float[] {matrix.get(0, 0), matrix.get(1, 0), matrix.get(2, 0), matrix.get(3, 0)});
        assertRefused("has no c", () -> files.read("c", matrix, 0, 2));
        assertRefused("is F32 [2, 1], not", () -> files.read("a", matrix, 0, 3));
        Files.write(folder.resolve("two"), Arrays.copyOf(served.get("two"), served.get("two").length - 1));
        assertRefused("two is damaged", () -> new Safetensors(folder));
    }
}
