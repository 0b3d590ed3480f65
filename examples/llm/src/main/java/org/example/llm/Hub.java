package org.example.llm;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Fetches models from Hugging Face, or from a server like it, into a folder for each under {@code cache}. */
record Hub(String endpoint, String token, Path cache, PrintStream progress) {
    private static final int PATIENCE_MILLISECONDS = 300_000;

    /** Returns the hub that Hugging Face's usual variables describe. */
    static Hub fromEnvironment() {
        String cache = variable("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache");
        return new Hub(variable("HF_ENDPOINT", "https://huggingface.co"), variable("HF_TOKEN", null),
                Path.of(cache, "gyre-llm"), System.err);
    }

    private static String variable(String name, String otherwise) {
        String value = System.getenv(name);
        return value == null || value.isBlank() ? otherwise : value.strip();
    }

    /** Returns the folder of a model, which is named by its folder or as OWNER/NAME. */
    Path find(String model) {
        if (Files.isDirectory(Path.of(model))) {
            return Path.of(model);
        }
        if (!model.matches("\\w[\\w.-]*/\\w[\\w.-]*")) {
            throw new ModelException(model + " is neither a folder nor a model's name, as in OWNER/NAME");
        }
        Path folder = cache.resolve(model);
        try {
            if (!Files.exists(folder.resolve(".complete"))) {
                fetchAll(model, folder);
                Files.write(folder.resolve(".complete"), new byte[0]);
            }
        } catch (IOException | IllegalArgumentException e) {
            throw new ModelException("Cannot fetch " + model + " from " + endpoint, e);
        }
        return folder;
    }

    private void fetchAll(String model, Path folder) throws IOException {
        require(model, "config.json");
        Config.read(folder); // an unsupported model is refused before its weights are fetched
        require(model, "tokenizer.json");
        require(model, "tokenizer_config.json");
        fetch(model, "generation_config.json");
        fetch(model, "chat_template.jinja");
        fetch(model, Safetensors.INDEX);
        for (String file : Safetensors.files(folder)) {
            require(model, file);
        }
    }

    private void require(String model, String file) throws IOException {
        int status = fetch(model, file);
        if (status != HttpURLConnection.HTTP_OK) {
            throw new ModelException(endpoint + " has no " + file + " for " + model + " (HTTP " + status + ")"
                    + (status == HttpURLConnection.HTTP_NOT_FOUND ? "" : "; a gated model needs HF_TOKEN"));
        }
    }

    // Returns the status, which is 200 or says that there is no such file.
    private int fetch(String model, String file) throws IOException {
        Path target = cache.resolve(model).resolve(file);
        if (Files.exists(target)) {
            return HttpURLConnection.HTTP_OK;
        }
        URI address = URI.create(endpoint + "/" + model + "/resolve/main/" + file);
        if (!(address.toURL().openConnection() instanceof HttpURLConnection connection)) {
            throw new IOException("that is no HTTP address");
        }
        try {
            connection.setConnectTimeout(PATIENCE_MILLISECONDS);
            connection.setReadTimeout(PATIENCE_MILLISECONDS);
            if (token != null) {
                connection.setRequestProperty("Authorization", "Bearer " + token);
            }
            int status = connection.getResponseCode();
            if (status == HttpURLConnection.HTTP_OK) {
                save(connection, target);
            } else if (status != HttpURLConnection.HTTP_UNAUTHORIZED && status != HttpURLConnection.HTTP_FORBIDDEN
                    && status != HttpURLConnection.HTTP_NOT_FOUND) {
                throw new IOException("HTTP " + status + " for " + file);
            }
            return status;
        } finally {
            connection.disconnect();
        }
    }

    // A file gets its name only when all of it is on the disk.
    private void save(HttpURLConnection connection, Path target) throws IOException {
        String name = target.getFileName().toString();
        long length = connection.getContentLengthLong();
        if (length < 0 && !"chunked".equalsIgnoreCase(connection.getHeaderField("Transfer-Encoding"))) {
            throw new IOException("the server does not say where " + name + " ends");
        }
        Path part = Files.createTempFile(Files.createDirectories(target.getParent()), name, ".part");
        part.toFile().deleteOnExit();
        try (InputStream in = connection.getInputStream();
                FileChannel out = FileChannel.open(part, StandardOpenOption.WRITE)) {
            copy(in, out, name, length);
            if (out.size() < length) {
                throw new IOException(name + " ended after " + out.size() + " of " + length + " bytes");
            }
            out.force(true);
            Files.move(part, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(part);
        }
    }

    private void copy(InputStream in, FileChannel out, String name, long length) throws IOException {
        byte[] buffer = new byte[1 << 20];
        int shown = -1;
        try {
            for (int count; (count = in.readNBytes(buffer, 0, buffer.length)) > 0;) {
                for (ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, count); bytes.hasRemaining();) {
                    out.write(bytes);
                }
                int marks = length > buffer.length ? (int) (40 * out.size() / length) : -1;
                if (marks > shown) {
                    shown = marks;
                    progress.printf("\r%s [%-40s] %d of %d MB", name, "#".repeat(marks), out.size() / 1_000_000,
                            length / 1_000_000);
                }
            }
        } finally {
            if (shown >= 0) {
                progress.println();
            }
        }
    }
}
