package gyre.fuzz;

/** The {@link Grammar} of the product's relatives: sums with several indices, uneven bounds, borders and consumers. */
final class Contractions {
    /**
     * The indices are g (a batch), i (rows), y and x (columns), and c and d (summed). Each array is just long enough
     * for the widest loops, or `tight` shorter, so a load that is made too early may lie outside it.
     */
    static final String RULES = """
            contraction:
              `T=one float, float, double, int` `contraction-maths` public Call apply(Data d) {
                  int[] size = {`one 1, 1, 2, 3`, `contraction-sides*9`}; int tight = `one 0, 0, 0, 0, 0, 1, 7`;
                  int g = size[0], m = size[1], h = size[2], w = size[3], p = size[4], q = size[5];
                  int length = g * m * p * q; %T[] a = `%T-data`;
                  length = Math.max(0, g * p * (h + q) * (w + q) - tight); %T[] b = `%T-data`;
                  length = g * m * h * w + 1; %T[] out = `%T-data`;
                  return call(Self::kernel, a, b, out, d.ints(m, 0, m), new Self(g, m, h, w, p, q)).math("%M");}
                  final int gs, m, h, w, p, q;
                  public Self() {this(0, 0, 0, 0, 0, 0);}
                  Self(int gs, int m, int h, int w, int p, int q) {
                  this.gs = gs; this.m = m; this.h = h; this.w = w; this.p = p; this.q = q;}
                  static void kernel(%T[] a, %T[] b, %T[] out, int[] pick, Self z) {
                  final int gs = z.gs, m = z.m, h = z.h, w = z.w, p = z.p, q = `one z.q, z.q, z.q, z.q, z.q, 2`;
                  `A=contraction-left` `B=contraction-right` `O=one out[((g * m + i) * h + y) * w + x]`
                  `contraction-loops`}
            contraction-maths:
              `M=one exact` `val rounding`
              `M=one exact, fused, fast` `val whole`
            contraction-sides:
              3, 1, 5, 4, 1
              4x `1..40`, `one 1, 1, 2, 5`, `1..40`, `1..30`, `1..3`
              2x `60..140`, 1, `60..280`, `40..150`, 1
              2x `one 16, 32, 136`, `one 1, 4`, `one 16, 36, 64`, `one 8, 20, 72`, `one 1, 1, 2, 4`
              `9..20`, `0..2`, `9..20`, `one 0, 300, 700`, `0..2`
            contraction-left:
              3x a[((g * m + i) * p + c) * q + d]
              2x a[(i * p + c) * q + d]
              a[(d * p + c) * m + i]
              a[(pick[i] * p + c) * q + d]
              a[(i * p + (p - 1 - c)) * q + d]
            contraction-right:
              3x b[((g * p + c) * (h + q) + y + d) * (w + q) + x + d]
              2x b[(c * (h + q) + y) * (w + q) + x + d]
              b[((y + d) * (w + q) + x) * p + c]
              b[((pick[i] & 1) * p / 2 + c / 2) * (w + q) * (h + q) + y * (w + q) + x + d]
              (x + d > 0 ? b[(c * (h + q) + y) * (w + q) + x + d - 1] : 0)
            contraction-loops:
              5x for (@Parallel int g = 0; g < gs; g++) {for (@Parallel int i = `0..1`; i < m; i++) {
                  for (@Parallel int y = 0; y < h; y++) {for (@Parallel int x = `contraction-columns`; x++) {
                  `contraction-skip` `contraction-sum` `contraction-store`}}}}
              3x for (@Parallel int i = 0; i < m; i++) {for (@Parallel int x = `contraction-columns`; x++) {
                  final int g = 0, y = 0; `contraction-skip` `contraction-sum` `contraction-store`}}
              for (@Parallel int y = 0; y < h; y++) {for (@Parallel int x = 0; x < w; x++) {
                  for (@Parallel int i = 0; i < m; i++) {final int g = 0; `contraction-sum` `contraction-store`}}}
              4x for (@Parallel int g = 0; g < gs; g++) {for (@Parallel int i = 0; i < m; i++) {
                  final int y = 0, row = (g * m + i) * h * w; %T top = 0; `contraction-before`
                  for (int x = `contraction-columns`; x++) {`contraction-skip` `contraction-sum` `contraction-consumer`}
                  `contraction-after`}}
              3x for (@Parallel int i = 0; i < m; i++) {%T top = 0;
                  int end = Math.min(h * w, `one i + 1, 2 * i - 5, 70 - i`);
                  for (int x = `one 0, 0, 1, i`; x < end; x++) {top = Math.max(top, out[i * h * w + x]) - 1;}
                  for (int x = 0; x < end; x++) {out[i * h * w + x] -= top; `one top -= 1;, ;`}}
              2x int count = 0; for (@Parallel int i = 0; i < m; i++) {for (@Parallel int x = 0; x < w; x++) {
                  final int g = 0, y = 0; `contraction-sum` count += s > 1 ? i : x;}} out[0] = count;
              2x for (@Parallel int i = 0; i < m; i++) {for (@Parallel int x = 0; x < w; x++) {
                  final int g = 0, y = 0; %T first; {`contraction-first` first = s;}
                  `contraction-sum` s `one +=, -=` first; `contraction-store`}}
              int side = Math.min(m, w), half = side / 2; for (@Parallel int i = half; i < side; i++) {
                  for (@Parallel int x = half; x < `one side, i + 1`; x++) {for (int c = 0; c < half && h > 0; c++) {
                  out[i * w + x] = Math.min(out[i * w + x], out[i * w + c] + out[c * w + x]);}}}
              for (@Parallel int i = `0..1`; i < m; i++) {%T[] own = new %T[50]; final int g = 0, y = 0, d = 0;
                  for (int c = 0; c < p; c++) {for (int x = 0; x < Math.min(w, 50); x++) {own[x] += %A * %B;}}
                  for (int x = 0; x < Math.min(w, 50); x++) {%O += own[`one x, 49 - x`];}}
              2x for (@Parallel int i = 0; i < m; i++) {final int g = 0, y = 0, d = 0; %T own = 0;
                  for (int c = 0; c < (q * h > 0 ? p : 0); c++) {%T e = %A; `one own += e;, own++;, ;`
                  for (int x = 0; x < w; x++) {%O += `one e, e, own` * %B;} `one ;, ;, a[i * p * q + c] += 1;`}
                  if (h * w > 0) {out[i * h * w] += own;}}
              2x for (@Parallel int g = 0; g < gs; g++) {
                  for (`maybe-marked` int i = `one 0, pick[0], pick[g % m] / 2`; i < pick[g % m] + `0..1`; i++) {
                  for (`maybe-marked` int x = 0; x < w; x++) {final int y = 0; `contraction-sum` `contraction-store`}}}
              for (@Parallel int x = 0; x < w; x++) {final int g = 0, y = 0; for (int c = 0; c < p; c++) {
                  for (int d = 0; d < q; d++) {for (int i = 0; i < m; i++) {%O += %A * %B;}}}}
              for (@Parallel int i = 0; i < m; i++) {final int g = 0; for (int c = 0; c < p; c++) {
                  for (int d = 0; d < q; d++) {for (int y = 0; y < h; y++) {for (int x = 0; x < w; x++) {
                  %O += %A * %B;}}}}}
              4x for (`maybe-marked` int g = 0; g < gs; g++) {`contraction-scatter`}
              2x `?whole`for (@Parallel int c = 0; c < p; c++) {final int g = 0, y = 0, d = 0;
                  for (int i = 0; i < m; i++) {for (int x = 0; x < w; x++) {
                  `one ;, ;, if (x + c < i) {continue;}` %O += %A * %B;}}}
            contraction-scatter:
              for (int c = 0; c < p; c++) {for (int x = `0..1`; x < w; x++) {`contraction-spread`
                  for (int i = 0; i < m; i++) {for (int d = `0..1`; d < q + 2; d++) {`contraction-term`}}}}
              for (int d = 0; d < q + 1; d++) {for (int c = 0; c < p; c++) {for (int i = 0; i < m; i++) {
                  for (int x = 0; x < w; x++) {`contraction-spread` `contraction-term`}}}}
            contraction-spread:
              %T e = b[Math.min(b.length - 1, c * w + x)];
              3x %T e = b[c * w + x];
            contraction-term:
              int v = x * `one 1, 1, 2, h` + d - `0..2`;
                  if (`one v >= 0 && v < h * w, v >= 0 && v <= w - 3, v > 0 && d != i`) {
                  out[(g * m + i) * h * w + v] = `contraction-update`;}
              final int v = x + d; if (h > 1) {out[(g * m + i) * h * w + v] = `contraction-update`;}
            contraction-update:
              out[(g * m + i) * h * w + v] `one +, +, * 2 -`
                  e * a[`one i * p + c + d / 2, (i * p + c) * q + d, c + d + i`]
            contraction-first:
              `contraction-sum`
              %T s = 0; for (int c = 0; c < p * q; c++) {s += a[i * p * q + c];}
            contraction-columns:
              5x 0; x < w
              1; x < w - 1
              0; x < Math.min(w, i + `0..2`)
              i; x < w
              `one 0, pick[i] / 3`; x < Math.min(w, pick[i] + `one 0, 9`)
            contraction-skip:
              6x -
              if (x `one <, >, ==` i) {continue;}
              if (y == 0 || x == w - 1) {continue;}
              if (i % 3 == 1) {%O = 7; continue;}
            contraction-sum:
              5x `contraction-start` for (int c = `contraction-range`; c++) {`contraction-border-c`
                  for (int d = `contraction-taps`; d++) {`contraction-border` `contraction-step`}}
              5x `contraction-start` for (int c = `contraction-range`; c++) {final int d = 0; if (q == 0) {continue;}
                  `contraction-border` `contraction-step`}
              4x `contraction-start` for (int c = `contraction-range`; c++) {final int d = 0; `contraction-step`}
              2x %T all = 0; for (int d = 0; d < q; d++) {`contraction-start`
                  for (int c = `contraction-range`; c++) {`contraction-step`} all = Math.max(all, s) - d;} %T s = all;
            contraction-start:
              4x %T s = `one 0, 0, i - x`;
              %T s = %O;
              2x `?whole`@Reduce %T s = `one 0, 5`;
            contraction-range:
              6x 0; c < p
              1; c < p
              2x `0..1`; c < p && `one c <= i, c + x < w, i - c >= 0, !(c > x + 2), c < pick[i]`
              i; c < p
              x + `0..1`; c < p
              0; c < Math.min(p, `one i, x, i + 1, x + 1, y + x, 2 * i - 3`)
              2x `one 0, 0, pick[i] / 4, i / 16 * 3`;
                  c < Math.min(p, `one pick[i], pick[x % m], pick[g % m], x / 8 * 5`)
              Math.max(0, i - 20); c <= Math.min(p - 1, i + 20)
              Math.max(0, `one i - 9, 20 - i, x - i`); c < Math.min(p, `one x + 5, i + 40, p`)
            contraction-taps:
              4x 0; d < q
              Math.max(0, 1 - x); d < Math.min(q, w + 1 - x)
              0; d < Math.min(q, c + 1)
            contraction-border-c:
              5x -
              if (c % 3 == 1) {continue;}
            contraction-border:
              4x -
              2x if (x + d < 1 || x + d > w || y + d > h) {continue;}
              if (c `one <, >=` `one i, x, i + x`) {continue;}
              if (%A `one ==, >` 0) {continue;}
            contraction-step:
              5x s += %A * %B;
              s = Math.max(s, %A + %B);
              %T t = %A - %B; s += t > 0 ? t : 1;
            contraction-store:
              4x %O = s;
              %O += s > 0 ? s : i;
              %O = pick[s > `one 0, 900` ? m - 1 + `one 0, 0, x / 20` : i * (int) (s - s)];
            contraction-before:
              3x -
              for (int c = 0; c < p * q; c++) {top = Math.max(top, a[i * p * q + c]);}
              if (h * w > 0) {out[row] = 3;}
            contraction-consumer:
              if (s > top) {top = s - `one 0, x`;}
              top = Math.max(top, s); if (h > 0) {%O = s;}
              if (h > 0) {%O = s - top;}
            contraction-after:
              if (h * w > 0) {out[row] = top;}
              for (int x = 0; x < w && h > 0; x++) {out[row + x] -= top;}
              3x if (h > 0) {for (int x = `contraction-columns`; x++) {out[row + x] -= top;}}
              2x for (int c = `one 0, 0, 1, i`; c < Math.min(p * q, `one i + 1, 2 * i - 5, 70 - i`); c++) {
                  top = Math.max(top, a[i * p * q + c]) - 1;} if (h * w > 0) {out[row] = top;}
            """;

    private Contractions() { }
}
