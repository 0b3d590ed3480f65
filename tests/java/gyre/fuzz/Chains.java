package gyre.fuzz;

/** The {@link Grammar} of nests that sweep the same matrices one after another, in one task or in several. */
final class Chains {
    /**
     * A marked nest writes only o, or its own line's element of x or y, and reads its neighbours only in s. Between
     * nests the two matrices may change places, so that one nest reads what the last wrote in another line.
     */
    static final String RULES = """
            chain:
              `T=one int, float, float` `L=one row, row, column` public Call apply(Data d) {
                  int m = `one 1, 5, 19, 19, 37`; int n = `one m, 3, 18, 37, 67`;
                  int size = (m + 2) * (n + 3) - `one 0, 0, 0, 0, 0, 0, 0, 4 * n`;
                  %T[] a = `chain-%T*1`; %T[] b = `chain-%T*1`; size = 99; %T[] x = `chain-%T*1`; %T[] y = `chain-%T*1`;
                  return `chain-calls*200`
            chain-int:
              d.ints(Math.max(size, 0))
            chain-float:
              d.floats(Math.max(size, 0))
            chain-calls:
              2x call(Self::kernel, a, b, x, y, m, n, `chain-rows`);}
                  static void kernel(%T[] a, %T[] b, %T[] x, %T[] y, int m, int n, int r) {
                  `one ;, ;, ;, for (int t = 0; t < 2; t++)` {`link` `link` `maybe-link` `maybe-link`}}
              call(Self::first, a, b, x, y, m, n, m).then(call(Self::second, a, b, x, y, m, n, `chain-rows`))
                  .then(call(Self::first, b, a, y, x, m, n, m))`again`;}
                  static void first(%T[] a, %T[] b, %T[] x, %T[] y, int m, int n, int r) {`link` `maybe-link`}
                  static void second(%T[] a, %T[] b, %T[] x, %T[] y, int m, int n, int r) {`link`}
            chain-rows:
              4x m
              m - 1
            maybe-link:
              -
              `link`
            link:
              {`one %T[] o = a; %T[] s = b;, %T[] o = b; %T[] s = a;` `R=one m, m, r` `link-along`}
                  `one ;, ;, {%T[] z = x; x = y; y = z;}`
            link-along:
              8x `%L-link`
              `row-link`
              `column-link`
              4x for (@Parallel int i = `link-from`; i < %R; i++) {for (@Parallel int j = `link-from`; j < n; j++) {
                  o[`at`] `one =, +=` `link-term` `one *, -` `one x[i], y[j], 3`;}}
              for (@Parallel int i = 0; i < `one m, n`; i++) {x[i] = x[i] * 3 - y[i];}
            row-link:
              `V=one i` for (@Parallel int i = `link-from`; i < %R; i++) {`link-start` for (int j = `link-j`) {
                  `link-step`} `link-end`}
            column-link:
              3x `V=one j` for (@Parallel int j = `link-from`; j < n; j++) {`link-start` for (int i = `link-i`) {
                  `link-step`} `link-end`}
              for (int i = 0; i < %R; i++) {for (@Parallel int j = 0; j < n; j++) {x[j] += `link-term`;}}
            link-from:
              9x 0
              1
            link-j:
              5x `link-from`; j < n; j++
              2x n - 1; j >= `link-from`; j--
            link-i:
              5x `link-from`; i < %R; i++
              2x %R - 1; i >= `link-from`; i--
            link-start:
              %T v = `one 0, 0, x[%V], y[%V], y[%V + 1]`;
            link-step:
              3x v += `link-term`;
              v = Math.max(v, `link-term`);
              v += `link-term` * y[%V];
              x[%V] -= `link-term`;
              2x v = v / 2 + `link-term`; o[`at`] = v;
            link-end:
              x[%V] `one =, =, +=` v;
            at:
              i * (n + 1) + j
            link-term:
              4x s[`at`]
              4x o[`at`]
              s[`at` + `one 1, 1, 2, n + 1`]
              s[i * (n + 1) + `one n - 1 - j, j / 2, (j > 0 ? j - 1 : 0)`]
            """;

    private Chains() { }
}
