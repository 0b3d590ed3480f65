package gyre.fuzz;

/** The {@link Grammar} of programs aimed at particular passes: tiling, fusion, and the proofs that drop checks. */
final class Nests {
    /**
     * An m by n result from k steps each, in every order and layout. %A, %B and %C are the elements of one step.
     * Outside `exact` mode the data are small whole numbers, so that nothing is rounded and no bit may differ.
     */
    static final String TILED = """
            nest:
              `T=one float, float, double, int` `E=0..2` `arithmetic` public Call apply(Data d) {`sides*9`
                  int length = (Math.max(m, n) + 3) * (Math.max(k, Math.min(m, n)) + 3) + 3 * Math.max(m, n) + 9;
                  %T[] a = `%T-data`; %T[] b = `second-operand*9`; %T[] c = `%T-data`;
                  `A=one a[i * k + p], a[i * (k + %E) + p + 1], a[p * m + i], a[i * k + k - 1 - p], a[i + p]`
                  `B=one b[p * n + j], b[p * n + j], b[p * (n + %E) + j], b[j * k + p], b[p]`
                  `C=one c[i * n + j], c[i * n + j], c[i * (n + %E) + j + 1], c[j * m + i]`
                  `nest-kernel`
            arithmetic:
              `M=one exact` `val rounding`
              `M=one fused, fused, fast`
            sides:
              int m = 3, n = 5, k = 2;
              4x int m = `1..40`, n = `1..70`, k = `0..40`;
              5x int m = `100..200`, n = `100..200`, k = `90..140`;
              int m = `one 128, 192, 256`, n = `one 128, 256`, k = `one 64, 128`;
              int m = `300..1100`, n = `1..3`, k = `100..400`;
              int m = `1..9`, n = `300..1100`, k = `100..600`;
              `?rounding`int m = `6..30`, n = `9..70`, k = `2000..9000`;
            second-operand:
              a
              4x `%T-data*1`
            float-data:
              0x d.wholeFloats(length)
              `?rounding`d.floats(length, -2, 2)
            double-data:
              0x Arrays.stream(d.ints(length, -50, 50)).asDoubleStream().toArray()
              `?rounding`d.doubles(length, -2, 2)
            int-data:
              d.ints(length)
            nest-kernel:
              6x return call(Self::kernel, a, b, c, m, n, k).math("%M")`nest-again`;}
                  static void kernel(%T[] a, %T[] b, %T[] c, int m, int n, int k) {`nest-loops`}
              return call(Self::kernel, new KernelContext(), a, b, c, m, n, k).on(new WorkerGrid2D(`grid-order`))
                  .math("%M");}
                  static void kernel(KernelContext context, %T[] a, %T[] b, %T[] c, int m, int n, int k) {
                  int i = context.globalId%I; int j = context.globalId%J; if (i < m && j < n) {`nest-body`}}
            nest-again:
              3x -
              `?rounding`.times(3)
            grid-order:
              m + %E, n`I=one x``J=one y`
              n, m + %E`I=one y``J=one x`
            nest-loops:
              4x for (@Parallel int i = `0..1`; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {`nest-body`}}
              2x for (@Parallel int j = 0; j < n; j++) {for (@Parallel int i = m - 1; i >= 0; i--) {`nest-body`}}
              2x for (@Parallel int at = 0; at < m * n; at++) {int i = at / n; int j = at % n; `nest-body`}
              for (@Parallel int i = 0; i < m; i++) {for (int j = 0; j < n; j++) {`nest-body`}}
              2x for (@Parallel int i = 0; i < m; i++) {int j = 0; `nest-body`}
              3x for (@Parallel int i = `0..1`; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {
                  if (`band`) {`nest-body`} `outside-band`}}
              3x if (m + 3 <= n) {for (@Parallel int i = 0; i < m; i++) {
                  for (`one @Parallel int, @Parallel int, int` j = `band-loop`; j++) {`nest-body`}}}
                  else {for (@Parallel int j = 0; j < n; j++) {for (@Parallel int i = j + `0..2`; i < m; i++) {
                  `nest-body`}}}
              3x for (@Parallel int i = 0; i < m; i++) {%T first = c[i * n]; %T top = 0; boolean odd = first > 0;
                  `row-work` for (`one @Parallel int, int` j = 0; j < n; j++) {%T s = `one first, top, 0`;
                  for (int p = 0; p < k; p++) {s += %A * %B;} c[i * n + j] = odd ? s : s - top;} `row-work`}
              for (@Parallel int u = 0; u < m / 5; u++) {for (@Parallel int w = 0; w < 5; w++) {
                  for (@Parallel int q = 0; q < n / 7; q++) {for (@Parallel int z = 0; z < 7; z++) {
                  int i = u * 5 + w; int j = q * 7 + z; `deep-body`}}}}
              int side = Math.min(m, n); for (@Parallel int i = 0; i < side; i++) {
                  for (`one @Parallel int, int` j = `one i; j < side, i + 1; j < side, 0; j < i`; j++) {
                  %T s = 0; for (int p = 0; p < k; p++) {s += %A * %B;} c[i * side + j] = s; c[j * side + i] = -s;}}
              for (@Parallel int i = 0; i < m; i++) {%T best = 0; for (int j = 0; j < n; j++) {%T s = 0;
                  for (int p = `0..1`; p < `one 2, 3, 8, 17, 32`; p++) {s += %A * %B;}
                  best = Math.max(best, s);} c[i] = best;}
              2x for (@Parallel int i = 0; i < m; i++) {%T best = 0; `one ;, c[i * n] = 5;`
                  for (int j = 1; j < `one n, n, n && j <= i`; j++) {%T s = 0;
                  for (int p = 0; p < k; p++) {s += %A * %B;} `row-result`} c[i * n + n - 1] += best;}
              for (@Parallel int i = 0; i < m; i++) {for (int p = 0; p < k; p++) {
                  for (@Parallel int j = 0; j < n; j++) {%C += %A * %B;}}}
            row-result:
              3x %T v = `one s, s * 2, s + b[j], s - best`; c[i * n + `one j, j, j, j - 1, j / 2`] = v;
                  best = Math.max(best, `one v, v, v, s, c[i * n + j - 1], c[i * n + n - j]`);
              if (s > best) {best = s; c[i * n] = j;}
              if (s > c[i * n + 1]) {c[i * n + 1] = s; c[i * n] = j;}
            row-work:
              -
              c[i * n] += top + 1;
              for (int p = 0; p < k; p++) {top = Math.max(top, %A);}
              for (int j = 0; j < n; j++) {top += c[i * n + j] > top ? 1 : 0;} c[i * n + n - 1] = top;
            deep-body:
              %C += i - j;
              %T s = 0; for (int p = 0; p < k; p++) {s += %A * %B;} %C = s;
            band:
              `band-side`
              `band-side`
              `band-side` && `band-side`
            band-side:
              j `one <, <=, >, >=` i + `one 0, 0, 1, -3, 70, k, -k, n`
              `one i - j, j - i` `one <, <=, >, >=` `one 0, 2, -9, k`
            outside-band:
              -
              else {%C = i - j;}
            band-loop:
              `0..2`; j `one <, <=` i + `-2..2`
              i + `one 0, 1, k`; j < n
              i; j < Math.min(n, i + 9)
            nest-body:
              7x %T s = `one 0, 0, %C, i - j, a[j]`; %T t = 1;
                  for (int p = `one 0, 0, 0, 1`; p < `one k, k, k, k - 1, k / 2 * 2, k && p <= i`; p++) {
                  %T x = %A; %T y = %B; `nest-step` `nest-extra`} `nest-end`
              %T s = 0; %T t = 1; for (int p = 0; p < k; p++) {s = Math.max(s, %A);}
                  for (int p = 0; p < k; p++) {%T x = %A - s; %T y = %B; t += x * y;} `nest-end`
              %T s = 0; %T t = 1; for (int p = 0; p < k; p++) {for (int u = 0; u < `one 2, 3, k % 3`; u++) {
                  `one if (j + u > 1), if (u < 9)` {s += a[i + p + u] * b[p * n + j + u];}}} `nest-end`
              `r=1..2` %T s = 0; %T t = 1; for (int u = -%r; u <= %r; u++) {for (int v = -%r; v <= `0..2`; v++) {
                  `stencil-step`}} `nest-end`
              %C = a[`one j * m + i, i * n + j`];
            nest-step:
              4x s += x * y;
              s += (x - y) * (x - y);
              s = Math.`one min, max`(s, x + y);
              s = x > y ? s + x : s - y;
              if (x * y > s) {s = x * y; t = p;}
              `?rounding`s = s / 2 + x * y + `one p, i, j`;
              s += b[(int) x & 7] * y;
            nest-extra:
              5x -
              t += Math.abs(x);
              t = s - t;
              if (t > 9) {break;} t += y;
            stencil-step:
              s += a[Math.min(Math.max(i + u, 0), m - 1) * n + Math.min(Math.max(j + v, 0), n - 1)] * b[u + v + 4];
              if (i + u >= 0 && i + u < m && j + v >= 0 && j + v < n) {s += a[(i + u) * n + j + v]; t++;}
              s += a[Math.floorMod(i + u, m) * n + Math.floorMod(j + v, n)];
            nest-end:
              4x %C = s + t;
              %C = Math.max(s + b[j], 0) * t;
              %C += s * 3 - t;
              if (s > t) {%C = s;}
            """;

    /**
     * Updates in place, where the order along a line matters, and only different lines are independent. Line i has
     * its element j at %L + j * %S. Nothing here may be reordered, staged or widened as if it did not.
     */
    static final String SWEEPS = """
            sweeps:
              `T=one int, int, float, double, long` public Call apply(Data d) {
                  int m = `one 1, 5, 37, 64, 131`, n = `one 3, 18, 37, 64, 131`; int length = (m + 1) * (n + 4);
                  return call(Self::kernel, d.%Ts(length), d.%Ts(length), m, n, `0..2`);}
                  static void kernel(%T[] a, %T[] c, int m, int n, int s) {`sweep` `sweep-swap` `sweep`}
            sweep-swap:
              -
              {%T[] t = a; a = c; c = t;}
            sweep:
              0x -
              3x `lines` for (@Parallel int i = 0; i < m; i++) {`sweep-along` {`sweep-steps`}}
              3x `lines` `sweep-along` {for (@Parallel int i = `0..1`; i < m; i++) {`sweep-steps`}}
              `lines` for (int t = 0; t < s + 1; t++) {for (@Parallel int i = 0; i < m; i++) {
                  `sweep-along` {`sweep-steps`}}}
              `lines` for (@Parallel int i = 0; i < m; i++) {%T v = c[%L]; `sweep-along` {
                  `sweep-steps` v += c[%L + j * %S];} c[%L + `one 0, 2, (n - 1)` * %S] = v;}
              for (@Parallel int i = 0; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {
                  c[i * n + j] `one =, +=` a[`one i * n + j, j * m + i, i * n + j + 1, j, i`];}}
            lines:
              `L=one i * (n + 4)` `S=one 1`
              `L=one i` `S=one m`
            sweep-along:
              4x for (int j = 2; j < n; j++)
              for (int j = n - 1; j >= 2; j--)
              for (int j = 2; j < n; j += 2)
              for (int j = s + 2; j < `one 18, 34` && j < n; j++)
            sweep-steps:
              2x `sweep-step`
              `sweep-step` `sweep-step`
            sweep-step:
              0x -
              5x c[%L + `sweep-place` * %S] `one =, +=, -=` `sweep-value` `one +, -` `sweep-value`;
              if (`sweep-value` > `sweep-value`) {c[%L + `sweep-place` * %S] = `sweep-value`;}
            sweep-place:
              j
              5x j
              3x (j `one - 1, + 1, - 2, - s, + s`)
              `one 0, 2, s, (n - 1), (n - j), (j / 2)`
            sweep-value:
              j
              4x c[%L + `sweep-place` * %S]
              3x a[%L + `sweep-place` * %S]
              a[`one j, i, j * m + i, i * n + j`]
            """;

    /** Short loops over long arrays of each type, at every stride and offset: wide, interleaved and masked accesses. */
    static final String STREAMS = """
            streams:
              `T=one byte, short, char, int, int, long, float, float, double` `W=one 1, 1, 1, 2, 3, 4, 4, 8`
                  public Call apply(Data d) {int n = `stream-length`; int length = n * %W + 8;
                  return call(Self::kernel, new KernelContext(), d.%Ts(length), d.%Ts(length),
                  d.ints(16), n, `0..4`);}
                  static void kernel(KernelContext c, %T[] a, %T[] out, int[] bins, int n, int s) {
                  `stream-loops`}
            stream-length:
              9
              6x `0..300`
              3x `one 1024, 4096, 4099`
              2x `65000..140000`
            stream-loops:
              `stream-loop`
              `stream-loop` {%T[] spare = a; a = out; out = spare;} `stream-loop`
            stream-loop:
              3x for (@Parallel int i = `one 0, 0, 1, s`; i < n; i++) {`stream-stores`}
              for (@Parallel int i = n - 1; i >= 0; i--) {`stream-stores`}
              `w=one 5, 16, 37` for (@Parallel int y = 0; y < n / %w; y++) {for (@Parallel int x = 0; x < %w; x++) {
                  int i = `one y * %w + x, x * (n / %w) + y`; `stream-stores`}}
            stream-stores:
              `stream-store`
              `stream-store` `stream-store` `stream-store`
              for (int k = 0; k < %W; k++) {out[i * %W + k] = (%T) (a[i * %W + k] + `stream-value*2`);}
            stream-store:
              0x -
              6x out[i * %W + `0..7` % %W] `one =, =, +=` (%T) `stream-value*5`;
              2x if (`one i % 3 != 0, i + s < n, i > s, (int) a[i] % 2 == 0`) {`stream-store`}
              c.atomicAdd(bins, (int) `stream-value*1` & 15, `one 1, i`);
            stream-value:
              i
              4x a[i * %W + `one 0, 1, 2, 3, s`]
              2x a[i]
              2x a[`one n - 1 - i, i / 2, i * 7 % n, s, (i + 2) % n, i & -4`]
              out[i * %W]
              8x (`stream-value` `one +, -, *` `stream-value`)
              Math.max(`stream-value`, `stream-value`)
            """;

    /** Rows of any type whose index is split into a block and a place in it. */
    static final String BLOCKS = """
            blocks:
              `T=one byte, byte, short, char, int, float` `P=one 16, 32, 32, 64` public Call apply(Data d) {
                  int m = `one 1, 7, 16, 37, 70`; int n = `one 0, 9, 32, 64, 96, 100, 256, 300`;
                  int length = 2 * m * (n + 200);
                  return call(Self::kernel, d.%Ts(length), d.%Ts(length), d.ints(length), d.ints(1), m, n,
                  `one 0, 0, 1, 16, 32, 45`);}
                  static void kernel(%T[] a, %T[] out, int[] b, @Reduce int[] total, int m, int n, int s) {
                  for (@Parallel int i = 0; i < m; i++) {`block-row`}}
            block-row:
              4x int sum = 0; for (int j = `block-start`; j < n; j++) {sum = sum * 3 + `block-value*5`; `block-store`}
                  out[m * n + i] = (%T) sum;
              3x for (@Parallel int j = `block-start`; j < n; j++) {int sum = `block-value*5`; `block-store`}
              int sum = 0; for (int q = 0; q < n / %P; q++) {for (int k = 0; k < %P; k++) {int j = q * %P + k;
                  sum += `block-value*4`; `block-store`} sum ^= b[i * n + q];} out[m * n + i] = (%T) sum;
              2x for (int j = `block-start`; j < n; j++) {int sum = `block-value*3`; total[0] += sum; `block-store`}
            block-start:
              3x 0
              2x s
              `one 5, 32, i`
            block-store:
              2x -
              2x out[i * n + j] `one =, +=` (%T) sum;
              if (`one sum > 0, i % 3 == 0, j % %P != 0`) {out[i * n + j] = (%T) (sum + `block-value*2`);}
            block-value:
              j
              3x (int) a[i * n + j]
              3x b[`block-number`]
              3x (int) a[`block-number` * `one 1, 2` + `block-place`]
              `block-place`
              `block-number`
              (j - s - 40) `one /, %, >>, >>>, &` `one %P, 4, 31, n + 1`
              9x (`block-value` `one +, -, *` `block-value`)
            block-number:
              2x (i * (n / %P) + j / %P)
              3x (`one j, j + s, i * n + j, i * n + j + s, i * 64 + j, n - j` `one / %P, / %P, >> 4, >>> 5, / 24`)
              ((j + s) / (n / 2 + 1))
            block-place:
              3x (`one j, j + s, i * n + j, i + j` `one % %P, % %P, & 15, & 127, % 24`)
              ((j + s) % (n / 2 + 1))
            """;

    /** Chains of tasks over three arrays. A task never writes the array `y`, which it may read away from its index. */
    static final String GRAPHS = """
            graph:
              `apply` graph(h, from, to, d.ints(h.n + 64))`again`;}
                  static Call graph(Host h, int[] p, int[] q, int[] r) {
                  `maybe-risk` return `task`.then(`task`)`more-tasks``more-tasks`;}
            more-tasks:
              -
              .then(`task`)
            task:
              call(Self::%m, h, `one p, q, r`, `task-arrays`, `one h.n, h.n, h.n, h.n, h.n / 2`)
                  `member` static void %m(Host h, int[] x, int[] y, int[] z, int count) {
                  for (@Parallel int i = 0; i < count; i++) {final int id = i; final int u = x[i];
                  final int v = y[`one i, i, i, i, i + 1, 0, count - 1 - i`]; `val int u` `val int v`
                  `task-store`}}
            task-arrays:
              p, q
              q, p
              q, r
              r, p
            task-store:
              z[i] = u + v;
              3x z[i] `one =, +=` u * 3 + v + `int*4`;
              if (`boolean*3`) {z[i] = u ^ v;}
            """;

    /** Indices that interval arithmetic can follow, into an array that just holds them all, or just fails to. */
    static final String RANGES = """
            ranges:
              public Call apply(Data d) {int n = `1..40`, m = `1..20`, s = `-4..9`;
                  return Bounds.fit(d, `one 0, 0, 0, 1`, `one 0, 0, 1`,
                  (in, base) -> call(Self::kernel, in, base, new int[n * m], n, m, s));}
                  static void kernel(int[] in, int base, int[] out, int n, int m, int s) {`range-loops`}
            range-loops:
              for (@Parallel int i = 0; i < n; i++) {for (@Parallel int j = 0; j < m; j++) {`counter step j`
                  `range-body` out[i * m + j] = sum;}}
              for (@Parallel int i = `0..3`; i < n; i += `1..4`) {`range-body` out[i] = sum;}
              for (@Parallel int i = n - 1; i > `-1..2`; i -= `1..3`) {`range-body` out[i] = sum;}
              2x for (int t = `-1..1`; t < `one 2, 3, s`; t++) {`counter step t`
                  for (@Parallel int i = `one 0, 0, 1, t + 1`; i < n; i++) {`range-body` out[i] += sum;}}
            range-body:
              `counter step i` int sum = 0; `access*9` `access*3`
            access:
              0x -
              3x sum = sum * 3 + in[base + `affine*4`];
              3x if (`limit*3`) {`access`}
              if (`limit*3`) {`access`} else {`access`}
              2x {int %a = `affine*3`; `counter step %a` if (%a `one <, <=, >, >=, !=` `affine*0`) {
                  sum += in[base + %a]; `access`}}
              3x for (int %k = `affine*0`; %k `one <, <=` `affine*0`; %k += `one 1, 1, 2, 5`) {
                  `counter step %k` `access`}
              2x for (int %k = `affine*1` * `one 1, 2, 4`; %k < `affine*1`; %k += `one 3, 4, 8, 12`) {
                  `counter step %k` sum += in[base + `one %k, %k % 8, (%k & 15), %k / 8`]; `access*0`}
              for (int %k = `affine*0`; %k `one >, >=` `affine*0`; %k -= `1..3`) {`counter step %k` `access`}
              {int %a = `affine*1`; for (int %k = 0; %k < m; %k++) {sum += in[base + %a]; %a += `affine*0`;}}
            limit:
              0x sum != 7
              6x `affine` `one <, <=, >, >=, ==, !=` `affine`
              3x (`limit` `one &&, ||` `limit`)
              sum % 2 == 0
            affine:
              0x 0
              9x `$step`
              4x `one n, m, s`
              3x (`-3..9`)
              14x (`affine` `one +, +, -` `affine`)
              6x (`affine` * `one 2, 3, -1, -2, m, s`)
              (`affine` * `affine*0`)
              4x (`affine` `one /, %` `one 2, 3, -3, 8, m`)
              2x (`affine` `one >> 1, << 2, & 7, & -4, | 1, ^ 3, >>> 28`)
              3x Math.`one min, max`(`affine`, `affine`)
              Math.abs(`affine`)
              Math.floorMod(`affine`, m)
              (`limit` ? `affine` : `affine`)
              ((`one byte, short`) (`affine` * 9))
              ((`affine` + Integer.MAX_VALUE - 9) `one >> 28, / 0x10000000, % 5`)
              (`affine` * 0x10000000 `one >> 28, / 0x8000000`)
              ((int) ((long) `affine` * n / 3))
            """;

    private Nests() { }
}
