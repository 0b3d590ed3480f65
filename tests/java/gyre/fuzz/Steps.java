package gyre.fuzz;

/** The {@link Grammar} of sequential loops around parallel ones: factorisations, solves, and many near misses. */
final class Steps {
    /**
     * The step is t, and every index of the type `place` lies in [0, n). A marked loop keeps to one side of t, and of
     * the arrays that it writes reads only its own row or column and t's, so that it owes Java's answer. The unmarked
     * loops use any elements, also beyond the end of a row.
     */
    static final String RULES = """
            steps:
              `T=one int, int, double` public Call apply(Data d) {int n = `one 1, 2, 7, 11, 11, 14, 20, 37, 101`;
                  int w = n + `0..3`; int size = (n + 2) * (n + 5);
                  return call(Self::kernel, `step-%T*1`, `step-%T*1`, `step-%T*1`, `step-%T*1`, n, w).math("exact");}
                  static void kernel(%T[] a, %T[] b, %T[] x, %T[] y, int n, int w) {`W=one w, w, n` `step-loop*400`}
            step-int:
              d.ints(size)
            step-double:
              d.doubles(size, -0.4, 0.4)
            step-loop:
              5x for (int t = `one 0, 0, 1`; t < `one n, n, n - 1`; t++) {`val place t` `step-parts`}
              2x for (int t = n - 1; t `one >=, >=, >` 0; t--) {`val place t` `step-parts`}
              for (int u = 1; u <= n; u++) {int t = u - 1; `val place t` `step-parts`}
              3x `wavefront`
              2x for (@Parallel int j = 0; j < n; j++) {for (int t = 0; t < n; t++) {`own-column`}
                  for (int t = `one n - 1, 0`; t >= 0; t--) {`own-column`}}
              %T carried = 1; for (int t = 0; t < n; t++) {`val place t` `val factor carried` `step-parts`
                  carried = x[t] - carried;}
              2x %T c = 1; %T e = x[0]; for (int t = 0; t < n; t++) {`val place t` `val factor c` `val factor e`
                  %T p = `free-element`; `val factor p` `step-part` `one e = c;, e += p;, if (p > 0) {e = p;}`
                  `one c = p;, c = x[t] * p;, c -= y[t];` `step-part`} `one y[0] = c;, y[1] = e;, ;`
            wavefront:
              3x for (int t = 2; t <= 2 * n; t++) {for (@Parallel int i = Math.max(1, t - n `one + 1, + 1, + 0`);
                  i <= Math.min(n, t - 1); i++) {int j = t - i; `cell`}}
              2x for (int t = 3; t <= 3 * (n - 2); t++) {for (@Parallel int i = Math.max(1, (t - n + 3) / 2);
                  i <= Math.min(n - 2, (t - 1) / 2); i++) {int j = t - 2 * i; `cell`}}
              for (int t = 1; t < n; t++) {for (@Parallel int i = 1; i < n - t; i++) {int j = i + t;
                  a[i * %W + j] += a[i * %W + j - 1] * a[(i `one +, +, -` 1) * %W + j - `one 0, 0, 1`];}}
            cell:
              a[i * %W + j] = `neighbour` + `neighbour` * `neighbour`;
              if (`neighbour` > x[j]) {a[i * %W + j] += `neighbour` - y[i];}
            neighbour:
              a[i * %W + j `one - 1, + 1, + 0`]
              3x a[(i - 1) * %W + j - `0..1`]
              a[(i + 1) * %W + j + `0..1`]
              b[j * %W + i]
            step-parts:
              `step-part` `free-part` `last-marked`
              2x `free-part` `free-part` `last-marked`
              3x `step-part` `step-part`
              2x `step-part` `step-part` `step-part`
              2x `free-part` `free-part`
              3x `factorisation`
            last-marked:
              for (@Parallel int q = 0; q < n; q++) {y[n + q] += `one 1, t, x[t]`;}
            factorisation:
              `on-diagonal` for (@Parallel int i = `later-i`) {`row-head` for (`maybe-marked` int j = `later-j`) {
                  a[i * %W + j] -= `one f, f, a[i * %W + t]` * `one a, a, b`[t * %W + j];}}
              `on-diagonal` for (@Parallel int j = `later-j`) {%T s = a[t * %W + j]; for (int k = `earlier-k`) {
                  s = s `one +, -` a[t * %W + k] * a[k * %W + j];} a[t * %W + j] = s;}
                  for (@Parallel int i = `later-i`) {for (int k = `earlier-k`) {
                  a[i * %W + t] -= a[i * %W + k] * a[`one k * %W + t, t * %W + k`];} a[i * %W + t] *= a[t * %W + t];}
            row-head:
              %T f = a[i * %W + t] * a[t * %W + t]; `one a[i * %W + t] = f;, y[i] = f;, a[i * %W + t] = 0;, ;`
            later-i:
              4x t + 1; i < n; i++
              n - 1; i > t; i--
              t + 1; i < Math.min(n, t + 5); i++
            later-j:
              4x t + 1; j < n; j++
              n - 1; j > t; j--
            earlier-k:
              4x 0; k < t; k++
              t - 1; k >= 0; k--
              Math.max(0, t - 4); k < t; k++
            earlier-i:
              0; i < t; i++
              t - 1; i >= 0; i--
            on-diagonal:
              -
              x[t] = x[t] * a[t * %W + t] + 1;
              for (int k = `earlier-k`) {a[t * %W + t] -= a[t * %W + k] * `one x[k], a[t * %W + k]`;}
              final %T %p = a[t * %W + t]`one + 0, * x[t], - x[0]`; `one a[t * %W + t] = 1;, x[t] = %p;, ;`
                  `val factor %p`
            step-part:
              2x `on-diagonal` for (@Parallel int i = `one-side`) {`val place i` `own-row`}
              for (@Parallel int j = 0; j < n; j++) {`own-column`}
              for (@Parallel int i = 0; i < n; i++) {if (i `one >, <` t) {`val place i` `own-row`}}
              for (@Parallel int i = `one-side`) {y[`one t, 0`] `total-of-%T`;}
            total-of-int:
              += a[i * %W + t] * x[i]
            total-of-double:
              = 1
            one-side:
              `later-i`
              `earlier-i`
            own-row:
              2x x[i] -= a[`one i * %W + t, t * %W + i`] * `step-factor`;
              if (x[t] > 0) {x[i] += b[i * %W + t];} else {y[i] = x[i] - `step-factor`;}
              for (int k = `any-side-k`) {a[i * %W + `one t, t, k`] += a[`one i, t` * %W + k] * b[t * %W + k];}
              %T s = 0; %T r = 1; for (int k = `any-side-k`) {`two-sums`} a[i * %W + t] = s - r;
            two-sums:
              s += a[i * %W + k] * `step-factor`;
              s += a[t * %W + k]; r = r * b[k] + s;
              %T old = s; s = r + a[i * %W + k]; r = old;
              if (b[k] > 0) {s += a[i * %W + k];}
              if (b[k] > s) {s = s * b[t] + 1; a[i * %W + k] += r;}
            step-factor:
              x[t]
              2x `$factor`
            any-side-k:
              2x `earlier-k`
              t + `0..1`; k < n; k++
              0; k `one < n, <= t`; k++
            own-column:
              for (int k = `any-side-k`) {a[t * %W + j] += b[k * %W + t] * a[k * %W + j];} a[t * %W + j] *= x[t];
              %T s = 0; for (int k = `any-side-k`) {a[k * %W + j] += b[t * %W + j] * x[k];
                  s += `one a, b, b`[k * %W + j] * x[k];} a[t * %W + j] += s;
              y[j] += a[t * %W + j] * x[t];
            free-part:
              `free-statement*1`
              4x for (int %i = `V=one %i``free-range`) {`val place %i` `free-inner*9`}
            free-inner:
              3x `free-statement*1`
              `free-statement*1` `free-statement*1`
              2x for (int %j = `V=one %j``free-range`) {`val place %j` `free-statement*1`} `free-statement*1`
              final %T %v = `free-element*1`; `val factor %v` `free-statement*1`
                  for (int %j = `V=one %j``free-range`) {`val place %j` `free-statement*1`}
              %T %s = `free-element*1`; for (int %j = `V=one %j``free-range`) {`val place %j`
                  %s = %s * `free-element*1` + 1;} `free-element*1` = %s;
            free-range:
              0; %V < n; %V++
              2x `$place` + `0..1`; %V < n; %V++
              2x 0; %V `one <, <=` `$place`; %V++
              `$place` - `0..1`; %V >= 0; %V--
              n - 1; %V > `$place`; %V--
            free-statement:
              3x `free-element` `one =, +=, -=` `free-element` * `free-element`;
              `free-element` += `step-factor`;
              if (`free-element` > 0) {`free-element` += 1;}
              if (`$place` `one <, <=, !=` `$place`) {`free-element` -= `free-element`;}
            free-element:
              3x `one a, a, b`[`$place` * %W + `$place``step-offset`]
              2x `one x, y`[`$place``step-offset`]
            step-offset:
              5x -
              + 1
            """;

    private Steps() { }
}
