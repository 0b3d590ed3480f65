package gyre.fuzz;

/** The {@link Grammar} of parallel loops whose iterations each go through a row, in loops that may or may not split. */
final class RowSums {
    /** The data are small whole numbers, with many ties, so no order rounds. `c` is read and written in row i alone. */
    static final String RULES = """
            row-sums:
              `T=one int, int, long, float, float, double` public Call apply(Data d) {`row-sides` int size = m * n + 9;
                  %T[] a = new %T[size]; %T[] c = new %T[size]; int[] whole = d.ints(2 * size, -4, 5);
                  for (int p = 0; p < size; p++) {a[p] = whole[p]; c[p] = -(%T) whole[size + p];}
                  return call(Self::kernel, a, c, new %T[m + 1], d.ints(m + 1, 0, n + 1), m, n);}
                  static void kernel(%T[] a, %T[] c, %T[] r, int[] ends, int m, int n) {`row-loop`}
              `matrix-vectors`
            matrix-vectors:
              `W=one byte, short, short, int` `X=one byte, short, int` public Call apply(Data d) {
                  int b = `one 1, 1, 1, 2, 3`, m = `one 1, 4, 7, 24, 280, 601`;
                  int start = `one 0, 0, 0, 32, 64, 8, 3, -32`;
                  int n = `one 5, 32, 37, 64, 96, 144, 256, 520, 1024`, size = m * n + 200;
                  return call(Self::kernel, d.%Ws(size), d.%Xs(b * n), d.ints(size / 8),
                      d.ints(b * m - `one 0, 0, 0, 0, 1`), m, n, start);}
                  static void kernel(%W[] w, %X[] x, int[] scales, int[] y, int m, int n, int start) {
                      int b = x.length / n; `matrix-nest`}
            matrix-nest:
              2x for (@Parallel int t = 0; t < b; t++) {for (@Parallel int i = 0; i < m; i++) {`matrix-body`}}
              for (@Parallel int i = 0; i < m; i++) {for (@Parallel int t = 0; t < b; t++) {`matrix-body`}}
              int t = b - 1; for (@Parallel int i = `one 0, 0, 1`; i < m; i++) {`matrix-body`}
            matrix-body:
              int s = `one 0, i`; `matrix-sum` `one ;, ;, s >>= 3;` `matrix-more` y[t * m + i] `one =, +=` s;
            matrix-more:
              2x ;
              `matrix-sum`
            matrix-sum:
              for (int j = `one 0, 0, i % 2`; j < n / 32; j++) {int f = scales[j + i] `one + 0, + 0, + 0, + s`;
                  for (int k = 0; k < `one 32, 32, 20, n % 33`; k++) {s += f * w[i * n + j * 32 + k] * x[t * n + k];}
                  `one ;, ;, ;, s ^= j;, y[t * m + i] = s;, y[t * m + i] = j;`}
              2x for (int k = `one 0, 0, 0, 0, 32, 1, i % 2`; k < `one n, n, n, n - 1, n - i % 3`; k++) {
                  int p = start + i * n + k; s += w[p + 64] * x[t * n + k] `matrix-scale`;}
            matrix-scale:
              2x + 0
              * scales[`one p / 32, p / 16, (p >> 5), (p >> 6), k / 32, (p + 1) / 32, (p + 32) / 64` + 4]
              * scales[p / 32 + 4] + (`one p & 31, p % 32, k & 15, p & 63`)
            row-sides:
              int m = 2, n = 5;
              3x int m = `1..40`, n = `0..90`;
              2x int m = `1..20`, n = `one 256, 257, 300, 1027, 2048`;
              int m = `1..2`, n = `8190..9000`;
            row-loop:
              5x `L=one i * n + k, i * n + k, i * n + n - 1 - k, k * m + i`
                  for (@Parallel int i = 0; i < m; i++) {`row-body`}
              `L=one i * n + k, k * m + i` for (@Parallel int u = 0; u < m / 3; u++) {
                  for (@Parallel int w = 0; w < 3; w++) {int i = `one u * 3 + w, w * (m / 3) + u`; `row-body`}}
              `L=one i * n + k` for (int t = 0; t < 2; t++) {for (@Parallel int i = t; i < m; i++) {`row-body`}}
              `L=one k` int i = m - 1; `row-body`
            row-body:
              `one @Reduce , @Reduce , @Reduce , /* in order */ `%T s = `one 0, 3, a[i]`; %T top = `one -9, 0, 2, r[i]`;
                  int at = -1; `row-step` `row-step` `row-step` r[i] = s + top; ends[i] += `one at, 0`;
            row-step:
              -
              8x for (`one int, int, int, int, @Parallel int` k = `row-range`) {`row-sum`}
              3x for (int k = `row-range`) {`row-trip` `row-sum`}
              2x for (int k = `row-range`) {`row-trip`}
              if (n > 0) {int k = `one 0, n / 2, n - 1`; `row-trip`}
              r[i] `one =, +=` top;
              2x if (`one i % 2 == 0, a[i] > 0, n > 7, top > 0`) {`row-step`} else {`row-step`}
              for (int %j = 0; %j < `one 2, m % 4, i % 3`; %j++) {`row-step` top -= 1;}
            row-range:
              5x 0; k < n; k++
              `one 1, i, n / 2`; k < n; k++
              0; k < Math.min(n, `one i, 7 * i, ends[i], 40`); k++
              n - 1; k >= 0; k--
              0; k < n; k += `2..3`
            row-sum:
              3x s `one +=, -=` `row-term`;
              if (`row-term` > 0) {s += `row-term`;}
              2x top = Math.`one min, max`(top, `row-term`);
              2x {%T %x = `row-term`; if (%x `one >, <, >, <, >=, <=` top) {top = %x; `one at = k;, at = k;, ;`}}
              at `one ^=, |=, &=, +=, *=` (int) (`row-term`) * 2 + 1;
              s += `row-term`; top = Math.max(top, `row-term`);
              if (`row-term` == 4) {at = k;}
            row-term:
              3x a[%L]
              2x c[%L]
              `one a[%L] * a[k], -a[%L], (k & 3)`
            row-trip:
              3x c[%L] = `one a[%L], -c[%L], Math.abs(top) > 2 ? 1 : c[%L], s > 0 ? a[%L] : 2`;
              if (a[%L] > 1) {c[%L] = k & 3;}
              c[%L] = c[%L] > top ? 1 : 0;
              {%T %x = c[%L]; c[%m(i, k `one / 2, & ~1`, m, n)] = %x;}
                  `member` static int %m(int i, int k, int m, int n) {return %L;}
              top = c[%L] > 0 ? top : -top;
            """;

    private RowSums() { }
}
