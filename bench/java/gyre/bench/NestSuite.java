package gyre.bench;

import gyre.bench.nests.Forms;
import gyre.bench.nests.Poly;
import gyre.bench.nests.Relatives;
import gyre.bench.nests.Row;
import gyre.bench.nests.Vendor;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The suites whose rows are nests, and their peers. */
enum NestSuite {
    NESTS, VENDOR, FORMS, POLY;

    String title() {
        return name().toLowerCase(Locale.ROOT);
    }

    List<Row> rows(boolean gpu) {
        return switch (this) {
            case NESTS -> Relatives.rows(gpu);
            case VENDOR -> Vendor.rows(gpu);
            case FORMS -> Forms.rows(gpu);
            case POLY -> Poly.rows(gpu);
        };
    }

    List<Peer> peers(boolean gpu) {
        return switch (this) {
            case NESTS, FORMS -> List.of();
            case VENDOR -> List.of(gpu ? Peer.CUBLAS : Peer.OPENBLAS, Peer.PYTORCH);
            case POLY -> gpu ? List.of(Peer.NVCC, Peer.CUBLAS, Peer.PYTORCH) : List.of(Peer.C, Peer.PYTORCH);
        };
    }

    Map<Peer, String> buildCommands() {
        return this != POLY ? NativePeers.BUILD_COMMANDS : Map.of(
                Peer.C, "cc -O3 -march=native -fopenmp serve.c in_place.c poly_openmp.c -lm",
                Peer.NVCC, "nvcc -O3 -arch=native --extended-lambda serve.c poly_nvcc.cu",
                Peer.CUBLAS, "nvcc -O3 -arch=native --extended-lambda serve.c poly_cublas.cu -lcublas");
    }
}
