package gyre.fuzz;

/** The {@link Grammar} of Floyd-Warshall and its kind, on tables that may have negative cycles, and of near misses. */
final class Relaxations {
    /** Only a square nest on whole rows is marked, since any other may be left with its promise. */
    static final String RULES = """
            relaxation:
              `T=one int, int, double` public Call apply(Data d) {int n = `one 1, 2, 5, 7, 11, 14, 14, 131`;
                  int w = n + `one 0, 0, 0, 3, -1`; int size = (n + 3) * (n + 3) - `one 0, 0, 0, 0, 0, 5 * n`;
                  int least = `one 0, 0, 1, 1, -1, -9`;
                  return call(Self::kernel, `table-%T*1`, d.ints(size), `table-%T*1`, n, w).math("exact");}
                  static void kernel(%T[] a, int[] p, %T[] b, int n, int w) {`relaxing-nest*99`}
            table-int:
              d.ints(Math.max(size, 0), least, 99)
            table-double:
              d.doubles(Math.max(size, 0), least, 99)
            relaxing-nest:
              `W=one n, n + 1` for (int k = 0; k < n; k++) {for (@Parallel int i = 0; i < n; i++) {`row-start`
                  for (`maybe-marked` int j = 0; j < n; j++) {`relaxing`}}}
              2x `W=one w, w, n` `one ;, a[0] = 0;` for (int k = `table-from`; k < `table-below`; k++) {
                  for (int i = `table-from`; i < `table-below`; i++) {`row-start` `one ;, ;, if (i == k) {continue;}`
                  for (int j = `table-from`; j < `table-below`; j++) {`relaxing` `relaxing-too`}}}
            table-from:
              3x 0
              1
            table-below:
              4x n
              n `one - 1, + 1`
            row-start:
              2x `C=one a[i * (%W) + k]`
              final %T c = a[i * (%W) + k]; `C=one c` `one ;, if (c > 80) {continue;}`
            relaxing:
              2x a[i * (%W) + j] = Math.min(a[i * (%W) + j], `through`);
              a[i * (%W) + j] = Math.max(a[j + (%W) * i], Math.min(%C, a[k * (%W) + j]));
              2x {%T v = `through`; if (v `one <, <=` a[i * (%W) + j]) {a[i * (%W) + j] = v;
                  `one ;, p[i * (%W) + j] = k;, p[i * (%W) + j] = p[i * (%W) + k];,
                  p[j * (%W) + i] = p[j * (%W) + k];`}}
              if (%C < 20 && a[k * (%W) + j] < 20) {
                  a[i * (%W) + j] = `one 1, a[i * (%W) + j] > 19 ? 19 : a[i * (%W) + j]`;}
            through:
              3x %C + a[k * (%W) + j]
              %C + a[k * (%W) + j] + b[`one k, i + j, k * n + j, i * n + j`] / 9
            relaxing-too:
              4x -
              `relaxing`
              if (a[`one k * (%W) + k, j * (%W) + k, k * (%W) + i, i * (%W) + j + 1`] < 3) {a[i * (%W) + j] = 2;}
              if (j `one ==, >` k && a[i * (%W) + k] > 50) {a[i * (%W) + j] = a[i * (%W) + j] `one - 1, * 1`;}
            """;

    private Relaxations() { }
}
