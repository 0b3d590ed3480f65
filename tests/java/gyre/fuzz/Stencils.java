package gyre.fuzz;

/** The {@link Grammar} of sweeps over grids, repeated by a loop: those that tile in time, and their near misses. */
final class Stencils {
    /**
     * Grids of rank %R with sides l, m and n, whose rows lie %W apart. A sweep writes %D, keeps %B away from the
     * borders, and reads neighbours in %S. It reads %D only where it writes it, so its iterations never meet.
     */
    static final String RULES = """
            stencils:
              `T=one int, int, float, double, long, byte` `R=one 1, 2, 2, 2, 2, 3` `grid-stride` `grid-risk`
                  public Call apply(Data d) {`grid-sides-%R` int w = n + `one 0, 0, 3`; int length = l * m * (%W);
                  return call(Self::kernel, d.%Ts(length), d.%Ts(length - `one 0, 0, 0, 0, 1`), d.%Ts(length),
                  d.%Ts(length + 20), m, n, l << 16 | w << 8 | `one 1, 2, 3, 5, 8, 11`)`again`;}
                  static void kernel(%T[] a, %T[] b, %T[] c, %T[] in, int m, int n, int rest) {
                  final int l = rest >> 16, w = rest >> 8 & 255, steps = rest & 255; `grid-steps`}
            recurrences:
              `T=one int, int, float, double, byte` public Call apply(Data d) {
                  int m = `one 1, 19, 70`, n = `one 3, 4, 9, 23, 41`;
                  return call(Self::kernel, d.%Ts(m * n), d.%Ts(m * n), d.%Ts(m * n), m, n, `one 0, 1, 1`);}
                  static void kernel(%T[] a, %T[] b, %T[] c, int m, int n, int s) {
                  for (@Parallel int i = 0; i < m; i++) {`solver-lines` `solver` `solver`}}
            solver-lines:
              2x `L=one i * n` `S=one 1`
              2x `L=one i` `S=one m`
              `L=one i * n` `S=one s`
            solver:
              for (int j = 2; j < n `one - 0, - 1, - 7`; j++) {`G=one -` `solver-step` `solver-more`}
              for (int j = n - 3; j >= 0; j--) {`G=one +` `solver-step` `solver-more`}
            solver-more:
              2x -
              `solver-step`
              if (c[i] > 1) {`solver-step`}
            solver-step:
              `D=one a, b` %D[%L + j * %S] = (%T) (`solver-term` / 2 - `solver-term` + `solver-term`);
            solver-term:
              j
              4x %D[%L + (j %G `one 1, 1, 2, 0`) * %S]
              2x `one a, b, c`[%L + (j %G `0..1`) * %S]
              c[`one j, j * m + i`]
            grid-stride:
              6x `W=one n`
              2x `W=one w`
              `W=one (n + 2)`
              `W=one 48`
            grid-risk:
              2x -
              `val strays`
              `val rings`
              `val rings` `val tori`
            grid-sides-1:
              int l = 1, m = 1, n = `one 5, 19, 45`;
            grid-sides-2:
              int l = 1, m = `one 3, 9, 23, 38, 61`, n = `one 5, 13, 32, 45`;
            grid-sides-3:
              int l = `one 6, 17, 29`, m = `one 5, 12, 20`, n = `one 5, 9, 19`;
            grid-steps:
              6x for (int t = `0..2`; t `one <, <=` steps; t++) {final %T[] x = a, y = b, z = c; `grid-sweeps`}
              2x for (int t = 0; t < steps; t++) {final %T[] x = a, y = b, z = c; `grid-sweeps` `grid-exchange`}
                  c[0] = a[1];
              for (int t = `0..1`; t < steps; t++) {final %T[] x = t % 2 == 0 ? a : b,
                  y = `one (t & 1) == 1, (t + 1) % 2 == 0` ? a : b, z = c; `grid-sweeps`}
              for (int t = steps; t > 0; t--) {final %T[] x = a, y = b, z = c; `grid-sweeps`}
              2x final int t = steps; final %T[] x = a, y = b, z = c; `grid-sweeps` `any-grid-sweep`
            grid-exchange:
              2x a = y; b = x;
              a = y; b = z; c = x;
            grid-sweeps:
              `S=one x` `D=one y` `grid-sweep`
              4x `S=one x` `D=one y` `grid-sweep` `S=one y` `D=one x` `grid-sweep`
              3x `any-grid-sweep` `any-grid-sweep` `any-grid-sweep`
              `any-grid-sweep` `any-grid-sweep` `any-grid-sweep` `any-grid-sweep` `any-grid-sweep`
            any-grid-sweep:
              `grid-pair` `grid-sweep`
            grid-pair:
              2x `S=one x` `D=one y`
              2x `S=one y` `D=one x`
              `S=one y` `D=one z`
              `S=one z` `D=one x`
            grid-sweep:
              0x -
              14x `B=one 1, 1, 1, 2` `grid-nest-%R`
              3x `B=one 0` `grid-nest-%R`
              40x `?rings``B=one 0` `grid-nest-%R`
              200x `?tori``B=one 0` `grid-nest-%R`
              2x for (@Parallel int p = 0; p < `one l * m * %W, l * m * %W, %W, %W + 2`; p++) {%D[p] = %S[p];}
              %D[`one 0, l * m * %W / 2, %W - 1`] += (%T) (t + %S[`one 0, 0, l * m * %W / 2`]);
              3x `grid-border-%R`
              `k=one 0, 0, 0, 1` System.arraycopy(%S, 0, `one %D, %D, %S`, %k, Math.min(%S.length, %D.length) - %k);
              for (int j = 1; j < n; j++) {%D[j] = `one %S[j], %S[j - 1], %D[j - 1]`;}
            grid-border-1:
              %D[0] = %S[1];
              %D[n - 1] = %S[`one n - 2, 1`];
              %D[0] = %D[1]; %D[n - 1] = %D[`one n - 2, n - 2, 1, 0`];
            grid-border-2:
              for (@Parallel int j = `0..1`; j < n; j++) {%D[j] = `one in[t], %D[%W + j], %S[2 * %W + j]`;}
              for (@Parallel int j = 0; j < n; j++) {%D[(m - 1) * %W + j] = %D[`one (m - 2), (m - 2), 1` * %W + j];}
              for (@Parallel int i = 0; i < m; i++) {%D[i * %W] = %D[i * %W + `one 1, 2, n - 2`];}
              for (@Parallel int i = 0; i < m; i++) {%D[i * %W + n - 1] = %S[i * %W + `one n - 2, 1`];}
              for (@Parallel int i = 0; i < m; i++) {%D[i * %W] = in[i]; %D[i * %W + n - 1] = %D[i * %W + n - 2];}
              for (@Parallel int j = 0; j < n; j++) {%D[j] = %S[%W + j]; %D[(m - 1) * %W + j] = %S[(m - 2) * %W + j];}
              for (@Parallel int i = 0; i < m; i++) {%T old = %D[i * %W]; %D[i * %W] = in[t]; %D[i * %W + 1] = old;}
            grid-border-3:
              for (@Parallel int i = 0; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {
                  %D[i * %W + j] = %D[(m + i) * %W + j];}}
              for (@Parallel int h = 0; h < l; h++) {for (@Parallel int j = 0; j < n; j++) {
                  %D[(h * m + m - 1) * %W + j] = %S[(h * m + m - 2) * %W + j];}}
            grid-nest-1:
              `I=one j` `N=one n` `grid-loop` {`grid-body`}
            grid-nest-2:
              6x `I=one i` `N=one m` `grid-loop` {`I=one j` `N=one n` `grid-loop` {`grid-body`}}
              `I=one j` `N=one n` `grid-loop` {`I=one i` `N=one m` `grid-loop` {`grid-body`}}
              for (int i = %B; i < m - %B; i++) {for (int j = %B; j < n - %B; j++) {`grid-body`}}
              `I=one i` `N=one m` `grid-loop` {for (int j = %B; j < n - %B; j++) {`grid-body`}}
            grid-nest-3:
              `I=one h` `N=one l` `grid-loop` {`grid-nest-2`}
            grid-loop:
              12x for (@Parallel int %I = %B; %I < %N - %B; %I++)
              for (@Parallel int %I = %B + `1..3`; %I < %N - %B - `0..2`; %I++)
              `?strays`for (@Parallel int %I = %N - 1 - %B; %I >= %B; %I--)
              `?strays`for (@Parallel int %I = %B + `one t, t % 2, 0`; %I < %N - %B; %I += `1..2`)
            grid-body:
              8x %D[`own-%R`] `one =, =, -=` (%T) ((`grid-term` + `grid-term` - `grid-term` + `grid-term`) / 2);
              2x if (`one j % 3 != t % 3, in[j] > 1` || %S[`own-%R`] > 1) {
                  %D[`own-%R`] = (%T) (`grid-term` - `grid-term`);}
              2x %T sum = (%T) (%S[`own-%R` - %B] - %S[`own-%R` + %B]); if (sum > 1 `one &&, ||` `grid-term` > 1) {
                  %D[`own-%R`] = (%T) `grid-term`;} else {%D[`own-%R`] = (%T) (sum < 0 ? %S[`own-%R`] : t);}
              %T sum = 0; for (int u = -%B; u <= %B; u++) {sum += %S[`own-%R` + u `grid-unit-%R`] / 3;}
                  %D[`own-%R`] = sum;
              %T sum = 1; for (int u = -1; u <= 1; u++) {final int q = j + u;
                  if (q >= 0 && q < n) {sum += %S[`row-%R` + q] / 2;}} %D[`own-%R`] = sum;
              `?rings`%T sum = 1; for (int u = -1; u <= 1; u++) {sum += %S[`row-%R` + (j + u + n) % n] / 2;}
                  %D[`own-%R`] = sum;
            grid-term:
              t
              12x %S[`near-%R`]
              2x %D[`own-%R`]
              in[`one j, t`]
              in[`own-%R`]
              `?strays`%S[`one j, 0, l * m * %W - 1 - j`]
              `?strays`%S[`own-%R` `one + 1, - 1, + 2, + %W`]
            grid-unit-1:
              -
            grid-unit-2:
              -
              * %W
            grid-unit-3:
              `grid-unit-2`
              * m * %W
            own-1:
              j
            own-2:
              i * %W + j
            own-3:
              (h * m + i) * %W + j
            row-1:
              0
            row-2:
              `I=one i` `N=one m` `near-index` * %W
            row-3:
              (`I=one h` `N=one l` `near-index` * m + `I=one i` `N=one m` `near-index`) * %W
            near-1:
              `I=one j` `N=one n` `near-index`
            near-2:
              `row-2` + `near-1`
            near-3:
              `row-3` + `near-1`
            near-index:
              6x %I
              8x (%I `one +, -` %B)
              Math.max(%I - `1..2`, 0)
              Math.min(%I + `1..2`, %N - 1)
              (%I == 0 ? 0 : %I - 1)
              8x `?rings``one ((%I + 1) % %N), ((%I + %N - 1) % %N), ((%I - 2 + %N) % %N), ((%I + 3) % %N)`
              2x `?rings`Math.floorMod(%I `one + 1, - 1, - 2`, %N)
              4x `?rings``one (%I == 0 ? %N - 1 : %I - 1), (%I + 1 < %N ? %I + 1 : 0), (%I == 0 ? %N - 2 : %I - 1)`
              400x `?tori``one %I, %I, ((%I + 1) % %N), ((%I + %N - 1) % %N), ((%I - 2 + %N) % %N)`
              `?strays``one ((%I + 1) % %N), ((%I + %N - 1) % %N), (%I / 2), (%N - 1 - %I)`
            """;

    private Stencils() { }
}
