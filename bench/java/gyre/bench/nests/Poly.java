package gyre.bench.nests;

import java.util.List;
import java.util.function.Function;

/**
 * The suite `poly`: the 30 kernels of PolyBench/C 4.2, each as one method in that suite's loop structure, with every
 * race-free loop marked. A nest is restructured only where a heavy statement would otherwise have no parallel loop;
 * its comment says how. The sides and scalars here are also those of peers/poly.h.
 */
public final class Poly {
    private static final double ALPHA = 1.5;
    private static final double BETA = 1.2;

    private Poly() { }

    public static List<Row> rows(boolean gpu) {
        double stencil = gpu ? 1.6 : 2;
        return List.of(
                row("gemm", 1500, 0, 3, 1, 20.95035581420, d -> d.calls(PolyAlgebra.class, "gemm",
                        d.n, d.m, d.l, ALPHA, BETA, d.out(d.in(d.n * d.m)), d.in(d.n * d.l), d.in(d.l * d.m))),
                row("gemver", 4000, 0, 2, 1, 56.63601318716, d -> d.calls(PolyAlgebra.class, "gemver",
                        d.n, ALPHA, BETA, d.out(d.in(d.n * d.n)), d.in(d.n), d.in(d.n), d.in(d.n), d.in(d.n),
                                d.out(d.in(d.n)), d.out(d.in(d.n)), d.in(d.n), d.in(d.n))),
                row("gesummv", 2800, 0, 2, 1, 15.19385717334, d -> d.calls(PolyAlgebra.class, "gesummv",
                        d.n, ALPHA, BETA, d.in(d.n * d.n), d.in(d.n * d.n), d.zeros(d.n), d.in(d.n), d.out(d.in(d.n)))),
                row("symm", 1000, 0, 3, 1, 19.63937872693, d -> d.calls(PolyAlgebra.class, "symm",
                        d.n, d.l, ALPHA, BETA, d.out(d.in(d.n * d.l)), d.in(d.n * d.n), d.in(d.n * d.l))),
                row("syr2k", 1000, 0, 3, 1, 19.82206621478, d -> d.calls(PolyAlgebra.class, "syr2k",
                        d.l, d.n, ALPHA, BETA, d.out(d.in(d.l * d.l)), d.in(d.l * d.n), d.in(d.l * d.n))),
                row("syrk", 1000, 0, 3, 1, 19.13075269728, d -> d.calls(PolyAlgebra.class, "syrk",
                        d.l, d.n, ALPHA, BETA, d.out(d.in(d.l * d.l)), d.in(d.l * d.n))),
                row("trmm", 1000, 0, 3, 1, 13.42348268926, d -> d.calls(PolyAlgebra.class, "trmm",
                        d.n, d.l, ALPHA, d.in(d.n * d.n, -1.0 / d.n, 1.0 / d.n), d.out(d.in(d.n * d.l)))),
                row("2mm", 1000, 0, 3, 1, 25.94753861140, d -> d.calls(PolyAlgebra.class, "twoMm",
                        d.n, d.m, d.l, d.n, ALPHA, BETA, d.zeros(d.n * d.m), d.in(d.n * d.l), d.in(d.l * d.m),
                                d.in(d.m * d.n), d.out(d.in(d.n * d.n)))),
                row("3mm", 800, 0, 3, 1, 30.82319796713, d -> d.calls(PolyAlgebra.class, "threeMm",
                        d.n, d.m, d.l, d.l, d.n, d.zeros(d.n * d.m), d.in(d.n * d.l), d.in(d.l * d.m),
                                d.zeros(d.m * d.l), d.in(d.m * d.n), d.in(d.n * d.l), d.out(d.in(d.n * d.l)))),
                row("atax", 2000, 0, 2, 1, 20.60663730599, d -> d.calls(PolyAlgebra.class, "atax",
                        d.n, d.m, d.in(d.n * d.m), d.in(d.m), d.out(d.in(d.m)), d.zeros(d.n))),
                row("bicg", 2000, 0, 2, 1, 27.23278058935, d -> d.calls(PolyAlgebra.class, "bicg",
                        d.n, d.m, d.in(d.m * d.n), d.out(d.in(d.n)), d.out(d.in(d.m)), d.in(d.n), d.in(d.m))),
                row("doitgen", 150, 0, 4, 1, 14.32516215122, d -> d.calls(PolyAlgebra.class, "doitgen",
                        d.m, d.n, d.l, d.out(d.in(d.m * d.n * d.l)), d.in(d.l * d.l, 0, 2.0 / d.l),
                                d.zeros(d.m * d.n * d.l))),
                row("mvt", 4000, 0, 2, 1, 29.84010273737, d -> d.calls(PolyAlgebra.class, "mvt",
                        d.n, d.out(d.in(d.n)), d.out(d.in(d.n)), d.in(d.n), d.in(d.n), d.in(d.n * d.n))),
                row("cholesky", 2000, 0, 3, 1, 7.40099749785, d -> d.calls(PolySolvers.class, "cholesky",
                        d.n, d.out(d.nearIdentity(d.n)))),
                row("durbin", 4000, 0, 2, 1, -2.93724689554, d -> d.calls(PolySolvers.class, "durbin",
                        d.n, d.in(d.n, 0, 0.5 / d.n), d.out(d.zeros(d.n)), d.zeros(d.n))),
                row("gramschmidt", 1000, 0, 3, 1, 33.58333268004, d -> d.calls(PolySolvers.class, "gramschmidt",
                        d.l, d.n, d.out(d.in(d.l * d.n, -1, 1)), d.out(d.zeros(d.n * d.n)), d.out(d.zeros(d.l * d.n)))),
                row("lu", 2000, 0, 3, 1, 7.40099992581, d -> d.calls(PolySolvers.class, "lu",
                        d.n, d.out(d.nearIdentity(d.n)))),
                row("ludcmp", 2000, 0, 3, 1, 13.99894063343, d -> d.calls(PolySolvers.class, "ludcmp",
                        d.n, d.out(d.nearIdentity(d.n)), d.in(d.n), d.out(d.zeros(d.n)), d.zeros(d.n))),
                row("trisolv", 4000, 0, 2, 1, 7.32302016425, d -> d.calls(PolySolvers.class, "trisolv",
                        d.n, d.nearIdentity(d.n), d.out(d.zeros(d.n)), d.in(d.n))),
                row("correlation", 1200, 0, 3, 1, 19.57157836991, d -> d.calls(PolySolvers.class, "correlation",
                        d.n, d.l, d.out(d.in(d.l * d.n)), d.out(d.zeros(d.n * d.n)), d.zeros(d.n), d.zeros(d.n))),
                row("covariance", 1200, 0, 3, 1, 19.47913283081, d -> d.calls(PolySolvers.class, "covariance",
                        d.n, d.l, d.out(d.in(d.l * d.n)), d.out(d.zeros(d.n * d.n)), d.zeros(d.n))),
                row("deriche", 2800, 0, 2, 1, 12.03491503549, d -> d.calls(PolySweeps.class, "deriche",
                        d.m, d.n, 0.25, d.in(d.m * d.n), d.out(d.zeros(d.m * d.n)), d.zeros(d.m * d.n),
                                d.zeros(d.m * d.n))),
                row("floyd-warshall", 2000, 0, 3, 1, 16.89240675099, d -> d.calls(PolySweeps.class, "floydWarshall",
                        d.n, d.out(d.ints(d.n * d.n, 1, 999)))),
                row("nussinov", 2000, 0, 3, 1, 19.82467485954, d -> d.calls(PolySweeps.class, "nussinov",
                        d.n, d.ints(d.n, 0, 4), d.out(d.ints(d.n * d.n, 0, 0)))),
                row("adi", 1000, 50, 2, 1, 13.52756668614, d -> d.calls(PolySweeps.class, "adi",
                        d.t, d.n, d.out(d.in(d.n * d.n)), d.zeros(d.n * d.n), d.zeros(d.n * d.n), d.zeros(d.n * d.n))),
                row("fdtd-2d", 1000, 250, 2, stencil, 39.36556379509, d -> d.calls(PolySweeps.class, "fdtd2d",
                        d.t, d.n, d.l, d.out(d.in(d.n * d.l)), d.out(d.in(d.n * d.l)), d.out(d.in(d.n * d.l)),
                                d.in(d.t))),
                row("heat-3d", 120, 100, 3, stencil, 13.38175373916, d -> d.calls(PolySweeps.class, "heat3d",
                        d.t, d.n, d.out(d.in(d.n * d.n * d.n)), d.in(d.n * d.n * d.n))),
                row("jacobi-1d", 4000, 1000, 1, 1, 7.28874524190, d -> d.calls(PolySweeps.class, "jacobi1d",
                        d.t, d.n, d.out(d.in(d.n)), d.in(d.n))),
                row("jacobi-2d", 1300, 250, 2, stencil, 13.36026387016, d -> d.calls(PolySweeps.class, "jacobi2d",
                        d.t, d.n, d.out(d.in(d.n * d.n)), d.in(d.n * d.n))),
                row("seidel-2d", 2000, 4, 2, 1, 14.22149571482, d -> d.calls(PolySweeps.class, "seidel2d",
                        d.t, d.n, d.out(d.in(d.n * d.n)))));
    }

    /** The checksum is that of the plain peers' results at the full side. */
    private static Row row(String name, int side, int steps, int power, double target, double checksum,
            Function<Data, Nest> call) {
        return new Row(name, side, power, target, (nest, n) -> call.apply(new Data(nest, n, steps)).sized(n, steps, 0)
                .knownToPeersAs(name).inPlace().within(1e-9).withChecksum(n == side ? checksum : Double.NaN));
    }

    /** Makes a kernel's arrays. The sides n, m and l are as 10 : 11 : 12, and t counts the time steps. */
    private static final class Data {
        final Nest nest;
        final int n, m, l, t;

        Data(Nest nest, int side, int steps) {
            this.nest = nest;
            n = side;
            m = side + side / 10;
            l = side + side / 5;
            t = steps;
        }

        Nest calls(Class<?> owner, String name, Object... arguments) {
            return nest.calls(owner, name, arguments);
        }

        double[] in(int length, double low, double high) {
            return nest.doubles(length, low, high);
        }

        double[] in(int length) {
            return in(length, 0, 1);
        }

        double[] zeros(int length) {
            return in(length, 0, 0);
        }

        /** Diagonally dominant, and still so after being factored again and again. */
        double[] nearIdentity(int side) {
            double[] values = in(side * side, -0.25 / side, 0.25 / side);
            for (int i = 0; i < side; i++) {
                values[i * side + i] += 1;
            }
            return values;
        }

        int[] ints(int length, int low, int count) {
            return nest.ints(length, low, count);
        }

        <T> T out(T array) {
            return nest.out(array);
        }
    }
}
