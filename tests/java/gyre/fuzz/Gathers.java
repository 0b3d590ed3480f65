package gyre.fuzz;

/** The {@link Grammar} of nests whose checks rest on small arrays of rows, positions and bounds. */
final class Gathers {
    /**
     * Now and then one entry is just out of range, or an array is too short. Results go to places of their own, which
     * other iterations may read.
     */
    static final String RULES = """
            gathers:
              public Call apply(Data d) {int m = `1..40`, n = `1..40`; int[] rows = d.ints(m + `one 0, 0, 0, 3`, 0, m);
                  int[] at = d.ints(`one 3, 3, 3, 3, 3, 2`, 0, n); short[] small = new short[n];
                  for (int j = 0; j < n; j++) {small[j] = (short) (n - 1 - j);} `gather-flaw`
                  return call(Self::kernel, d.ints(m * n + `one 0, 0, 0, 50, -1`), d.ints(2 * m * n + n), rows, at,
                  small, m, n)`again`;}
                  static void kernel(int[] a, int[] c, int[] rows, int[] at, short[] small, int m, int n) {
                  `gather-loops`}
            gather-flaw:
              6x -
              2x rows[`one 0, m / 2, m - 1, rows.length - 1`] = `one -1, m, m + 1, 1 << 30, Integer.MIN_VALUE`;
              at[`0..1`] = `one -1, n, n + 1, Integer.MAX_VALUE`;
              small[n / 2] = (short) `one -1, n`;
            gather-loops:
              4x for (@Parallel int i = 0; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {`gather-body`}}
              for (@Parallel int u = 0; u < m * n; u++) {int i = u / n; int j = u % n; `gather-body`}
              for (@Parallel int i = m - 1; i >= 0; i--) {for (int j = 0; j < n; j++) {`gather-body`}}
              for (int t = 0; t < 2; t++) {for (@Parallel int i = 0; i < m; i++) {int j = t % n; `gather-body`}
                  `gather-step`}
              for (@Parallel int i = 0; i < m; i++) {for (int j = 0; j < n; j++) {
                  c[i * n + j] = a[rows[i] * n + j]; rows[i] += `one j & 1, j / 30, 0`;}}
              2x for (@Parallel int u = `one 0, 0, n, m`; u < m * n; u += `one 1, 1, 1, 2`) {`gather-in-place`}
              for (int t = 0; t < 2; t++) {for (@Parallel int u = m * n - 1; u >= n; u--) {`gather-in-place`}
                  `gather-step`}
            gather-in-place:
              3x c[`one u, u, u + n, 2 * u`] = c[`gather-far`] + a[u / 2];
              2x if (`one a[u / 2] > 0, u % 2 == 0, small[u % n] > 2`) {c[u] = c[`gather-far`] + 1;}
              for (int k = 0; k < small[u % n]; k++) {c[u] += c[`gather-far` + k];}
              int s = 0; for (int k = at[0]; k < n; k++) {s += c[k];} c[u] = s;
            gather-far:
              `one rows[u % m], small[u % n], at[2], (c[u] & 15), m * n + rows[u % m], u + at[0] / 30`
              `one u - small[u % n], u + small[u % n], (u | 1) + rows[0] / 35, rows[u / n] * n + u % n`
            gather-step:
              -
              rows[0] += `one 1, m`;
              at[1]++;
            gather-body:
              3x int s = 0; for (int k = `gather-range`; k++) {s += a[`gather-row` * n + `gather-column`] ^ j;}
                  c[`gather-place`] = s;
              int k = j; c[`gather-place`] = a[`gather-row` * n + `gather-column`];
              2x int k = j; if (`one rows[i] >= 0, rows[i] < m, rows[i] >= 0 && rows[i] < m, j < at[1], at[0] < 0`) {
                  c[`gather-place`] += a[`gather-row` * n + `gather-column`];}
              c[i * n + j] = a[j] `one /, %` (`one at[0], rows[i] + 1, small[j] + 1`);
            gather-range:
              3x 0; k < n
              0; k `one <, <=` Math.min(at[1], 99)
              Math.max(at[0], -9); k < n
              0; k < small[j]
              small[j] / 2; k <= small[j]
            gather-row:
              4x rows[i]
              `one i, rows[m - 1 - i], rows[i / 2], rows[rows[i]], (m - 1 - rows[i]), rows[at[2] % m], rows[i + 1]`
            gather-column:
              3x k
              `one small[k], small[j], at[2], (k + at[0]) % n, n - 1 - k`
              Math.min(k + 1, at[1])
            gather-place:
              3x i * n + j
              `one at[0] + i * n + j, i * n + j + m * at[2]`
            """;

    private Gathers() { }
}
