package gyre.fuzz;

/**
 * The {@link Grammar} of marked loops whose iterations use the same elements, and which must still give Java's answer.
 * Two kinds of loop need not, and no rule may draw them: one whose iterations each write their own elements of an array
 * and read both earlier and later ones, and one with plain stores that collide through indices read from data.
 */
final class Meetings {
    /**
     * Nests of rank %R for the family %F, which has rules for what stands before each inner loop, after it and
     * innermost. A loop counts %I to %N and is marked as %M says. %D numbers the iterations, of which there are about
     * %B, and is below `h.volume`.
     */
    static final String NESTS = """
            meeting:
              9x `totals`
              2x `context-totals`
              3x `scratch`
              5x `shifts`
              4x `offsets`
              3x `idioms`
            element-type:
              3x `T=one byte, short, char, int, int, int, long` `K=one integer`
              2x `T=one float, float, double` `K=one real`
            shared-host:
              Samples v = new Samples(d, Samples.Kind.%X); Shared h = new Shared(d, %R, %B);
            iterations:
              `0..9`
              4x `200..3000`
              6x `10000..40000`
              4x `90000..150000`
            any-rank:
              5x `R=one 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5` `M=one marked` `Z=marking` `D=one 0`
              `R=one 2, 2, 3, 4, 5` `M=one plain` `Z=one marked` `D=one 0`
            marking:
              `one marked, marked, plain`
            as-marked:
              @Parallel
            as-plain:
              -
            maybe-marked:
              -
              2x @Parallel
            rank-5:
              `I=one q` `N=one h.fifth` `R=one 4` `counting`
            rank-4:
              `I=one p` `N=one h.fourth` `R=one 3` `counting`
            rank-3:
              `I=one k` `N=one h.third` `R=one 2` `counting`
            rank-2:
              `I=one i` `N=one m` `R=one 1` `counting`
            rank-1:
              `I=one j` `N=one n` `R=one 0` `counting`
            rank-0:
              `%F-body*99`
            counting:
              12x for (`as-%M` int %I = 0; %I < %N; %I++) {`level`}
              3x for (`as-%M` int %I = `one 1, 1, 2, h.unit`; %I `one < %N, <= %N - 1`; %I++) {`level`}
              2x for (`as-%M` int %I = `0..1`; %I < %N; %I += `one 2, 3, h.two`) {`level`}
              3x for (`as-%M` int %I = %N - 1; %I `one >=, >=, >` 0; %I -= `one 1, 1, 1, 2`) {`level`}
              for (`as-%M` int %c = -5; %c < %N - 5; %c++) {final int %I = %c + 5; `level`}
              for (`as-%M` long %c = 0; %c < %N; %c++) {final int %I = (int) %c; `level`}
              2x for (`as-%M` int %I = `$step` + `0..1`; %I < %N; %I++) {`level`}
              2x for (`as-%M` int %I = 0; %I < Math.min(%N, `$step` + `0..1`); %I++) {`level`}
              `o=$step` for (`as-%M` int %I = Math.max(0, %o - 2); %I < Math.min(%N, %o + 3); %I++) {`level`}
            level:
              final int %d = %D * %N + %I; `counter step %I` `counter place %d` `D=one %d` `%F-before*99`
                  `M=one %Z` `Z=marking` `rank-%R*9999` `D=one %d` `%F-after*99`
            guard:
              0x s > 0
              4x in[%D] `one >, <, !=` 0
              2x %D % `2..5` `one ==, !=` 0
              2x h.keys[%D] % 2 == 0
              %D % 1009 == 5
              %D `one <, >` h.late
              s > 0
              `$step` `one <, <=, ==, !=` `$step` + `0..1`
              `$step` `one ==, >` 0
            """;

    /**
     * Accumulations into %A, of type %V and kind %W, by the operator %O. The array `a`, the local `x` and a field have
     * type %T, kind %K and operator %P; `b` and `y` have %U, %L and %Q. An iteration reads only accumulators that it
     * may also write. Without the permission `order` the statements commute, and without `rounding` all sums are exact.
     */
    static final String TOTALS = """
            totals:
              `two-types` `any-rank` `accuracy` `extent` `maybe-risk` `F=one totals` `val loops` `B=iterations`
                  public Call apply(Data d) {`total-arrays`
                  return call(Self::kernel, h, a, b, in, h.n, h.m, `0..3`)`totals-again`%C;}
                  static void kernel(Shared h, `reduce-%K` %T[] a, `reduce-%L` %U[] b, %T[] in, int n, int m, int s) {
                  `reduce-%K` %T x = in[0]; `reduce-%L` %U y = `one 0, 1`; %T best = in[0]; int at = 0; int top = 0;
                  boolean all = true; `rank-%R` h.%Ks[h.volume] = x; h.%Ls[h.volume + 1] = y;
                  h.%Ks[h.volume + 2] = best; h.integers[h.volume + 3] = (long) at << 32 ^ top ^ (all ? -1 : 0);}
            context-totals:
              `two-types` `X=whole-samples` `extent` `maybe-risk` `F=one totals` `R=1..2` `M=one plain`
                  `B=one 0, 50, 700, 3000, 20000` public Call apply(Data d) {`total-arrays`
                  int size = `one 7, 32, 64, 96, 256`; `item-%R`
                  return call(Self::kernel, new KernelContext(), h, a, b, in, h.n, `0..3`)
                  .on(JvmGrid.grid(%N / size + 1, size))`any-math`;}
                  static void kernel(KernelContext c, Shared h, @Reduce %T[] a, @Reduce %U[] b, %T[] in, int n, int s) {
                  final int i = c.globalIdx; `counter step i` `counter place i` `D=one i`
                  if (i < %N) {`rank-%R` `D=one i` `totals-after`}}
            item-1:
              `N=one h.n` `R=one 0`
            item-2:
              `N=one h.m` `R=one 1`
            two-types:
              3x `element-type` `U=one %T` `L=one %K` `element-type` `P=%K-operator` `Q=%L-operator`
              `element-type` `U=one %T` `L=one %K` `P=%K-operator` `Q=one %P` `val alike`
            integer-operator:
              `one sum, sum, sum, product, min, max, above, below, and, or, xor`
            real-operator:
              `one sum, sum, sum, product, min, max, above, above, below`
            accuracy:
              3x `X=any-samples` `C=one .math("exact")` `val rounding` `val order` `val repeats`
              2x `X=any-samples` `C=one .math("exact")` `val rounding` `val order` `val marks`
              2x `X=whole-samples` `C=any-math` `val whole` `val order` `val marks`
              5x `commuting` `X=whole-samples` `C=one .inDefaultMath()` `val whole` `val marks`
            commuting:
              -
            any-samples:
              `one WIDE, WIDE, WIDE, EDGY`
              `whole-samples`
            whole-samples:
              `one TIES, TIES, PEAKS, PEAKS, NEGATIVE, POSITIVE, ZEROS, POISONED`
            any-math:
              -
              .inDefaultMath()
            extent:
              `E=one 1`
              3x `E=one h.bins` `val bins`
              3x `E=one h.bins + h.longest` `val bins` `val sides`
              3x `E=one h.bins + 4 * h.volume + 9` `val bins` `val sides` `val everything`
            total-arrays:
              `shared-host` %T[] a = v.%Ts(%E); %U[] b = `second-total`; %T[] in = v.%Ts(h.volume);
                  h.where = new int[a.length]; h.%TTotal = a[0];
            second-total:
              v.%Us(a.length)
              2x `?order``?alike`a
            totals-again:
              6x -
              `?repeats`.times(`2..3`)
              `?order`.then(call(Self::kernel, h, a, `second-total`, in, h.n, h.m, `0..3`))
            reduce-integer:
              -
              `?marks`@Reduce
            reduce-real:
              -
              2x `?whole`@Reduce
            totals-before:
              9x -
              `total`
            totals-after:
              7x -
              `total`
            totals-body:
              4x `total`
              2x `total` `total`
              `total` `total` `total` `total`
            total:
              0x -
              24x `accumulator` `accumulate-%O`
              7x if (`guard`) {`total`}
              2x if (`guard`) {`total`} else {`total`}
              for (int %c = 0; %c < `2..3`; %c++) {`counter step %c` `total`}
              2x `?loops` `arg-extreme`
              3x `?loops` `other-total`
              3x `?order` `accumulator` `O=%W-operator` `accumulate-%O`
              2x `?order` `accumulator` `accumulate-%O` h.%Ws[%D] = %A;
              `?order` `accumulator` h.%Ws[%D] = %A; `accumulate-%O`
              3x `?order` `counted-accumulator` `no-accumulation`
              3x `?risk` if (h.wildKeys[%D] < 0) {throw new IllegalStateException("at " + %D);}
              3x `?risk``?order` `accumulator` `accumulate-%O`
                  if (%A > 2 && %D > h.late) {throw new IllegalStateException("at " + %D);}
            accumulator:
              3x `counted-accumulator`
              `k=key` `A=one a[%k]` `Y=as-plain` `first-kind`
              `k=key` `A=one b[%k]` `Y=as-plain` `second-kind`
            counted-accumulator:
              5x `k=shared-place` `A=one a[%k]` `H=one h.where[%k]` `Y=companion` `first-kind`
              3x `k=shared-place` `A=one b[%k]` `Y=as-plain` `second-kind`
              2x `?loops` `A=one x` `H=one top` `Y=companion` `first-kind`
              `?loops` `A=one y` `Y=as-plain` `second-kind`
              2x `?loops` `A=one h.%TTotal` `H=one h.at` `Y=companion` `first-kind`
            first-kind:
              `V=one %T` `W=one %K` `O=one %P`
            second-kind:
              `V=one %U` `W=one %L` `O=one %Q`
            companion:
              -
              2x `?loops`%H = %D;
            key:
              6x `?bins`h.keys[%D]
              `?bins`h.keys[`$place`] / 2
              `?bins`(int) in[%D] & 7
              `?bins`in[%D] > 0 ? 1 : 0
              `?everything`h.keys[%D] + `$step`
              6x `?risk`h.wildKeys[%D]
            shared-place:
              3x 0
              2x `?bins``one 1, 7, s, h.bins - 1`
              2x `?bins``$place` `one % h.bins, % 3, & 7, / 64 % 8`
              `?bins`(`$step` * `$step` & 0xffff) % h.bins
              `?bins`Integer.bitCount(%D) % 8
              7x `?sides``$step`
              3x `?sides``$step` `one + 1, / 2, / 16, * h.unit`
              2x `?everything``$step` `one +, * s +, * 2 +` `$step`
              3x `?everything``one %D, %D + 1, %D / 2, 2 * %D, %D * s, h.volume - %D`
              2x `?everything``$place`
              `?risk``?sides``$step` * 2
            term:
              1
              8x (%V) in[%D]
              (%V) in[`$place`]
              2x (%V) (in[%D] * in[`$place`])
              (%V) ((%D & 7) - 3)
              4x `%W-term`
            integer-term:
              (%V) `one h.noise[%D], h.noise[%D], %D`
            real-term:
              (%V) -in[%D]
              2x `?rounding`(%V) (`one h.noise[%D] / 1e18, %D / 7f`)
            accumulate-sum:
              6x %A `one +=, +=, -=` `term`;
              2x %A`one ++, ++, --`;
              %A = (%V) (`term` + %A);
              %A = (%V) (%A + `term` - `term`);
              %A += `guard` ? 1 : 0;
              %A = `guard` ? (%V) (%A + `term`) : %A;
              {%V %o = %A; %o += `term`; %A = %o;}
              {%V %o; if (`guard`) {%o = %A; %o += `term`;} else {%o = %A; %o -= `term`;} %A = %o;}
              %A = %m(%A, (%V) (`term`)); `member` static %V %m(%V left, %V right) {return (%V) (left + right);}
              `?order`%A += in[%D];
            accumulate-product:
              2x %A *= `%W-factor`;
              %A = (%V) (`%W-factor` * %A);
            integer-factor:
              (`term` | 1)
            real-factor:
              (`guard` ? -1 : 1)
              3x `?rounding`(1 + `term` / 1024)
            accumulate-min:
              %A = (%V) Math.min(%A, `term`);
              %A = (%V) Math.min(`term`, %A);
            accumulate-max:
              %A = (%V) Math.max(%A, `term`);
              %A = (%V) Math.max(`term`, %A);
            accumulate-above:
              `G=one >` `J=one <` `extreme`
            accumulate-below:
              `G=one <` `J=one >` `extreme`
            extreme:
              2x `t=term` if (%t %G %A) {%A = %t; %Y}
              2x {%V %t = `term`; if (%A %J %t) {%Y %A = %t;}}
              {%V %t = `term`; %A = %t %G %A ? %t : %A;}
              `?order`{%V %t = `term`; if (`one %t %G= %A, !(%t %J= %A), !(%t %J %A)`) {%A = %t; %Y}}
              `?order`{%V %t = `term`; %A = %A `one %G, %G=` %t ? %A : %t;}
            accumulate-and:
              %A &= ~`bits`;
            accumulate-or:
              %A |= `bits`;
            accumulate-xor:
              %A ^= `term`;
            bits:
              `term`
              2x (%D % 701 == 7 ? 1L << %D / 701 : 0)
            arg-extreme:
              `?order`if (in[%D] `one >, <, >=, <=` best) {best = in[%D]; at = %D;}
              if (in[%D] > best) {best = in[%D]; at = %D;}
              `?order`at = in[%D] < best ? %D : at; best = (%T) Math.min(best, in[%D]);
              `?order`if (in[%D] > best || in[%D] == best && %D `one <, >` at) {at = %D; best = in[%D];}
              `?order`if (in[%D] `one >, <` in[at]) {at = %D;}
            other-total:
              h.flags[`one 0, %D & 7, h.keys[%D]`] ^= `guard`;
              h.found |= `guard`;
              all &= `guard`;
              h.count++;
              `k=one 0, %D % 5, h.keys[%D]` h.natives.set(%k, h.natives.get(%k) + %D);
              h.rows[`one 0, 1, %D & 1`][`one 0, %D % 5, h.keys[%D]`] += %D;
              `?order`if (`guard`) {`one h.found = true, all = false, h.at = %D, at = %D`;}
            no-accumulation:
              %A = `term`;
              %A = (%V) (`term` - %A);
              if (%A < 50) {%A += `term`;}
              if (`term` > %A) {%A = `term`;}
              `?rounding`%A = (%V) (%A `one / 2, * -1, * 3` + `term`);
              `?rounding`%A += %A / 4 + `term`;
              `?rounding`%A = (%V) Math.max(%A, h.noise[%D]);
              `?rounding`%A `one +=, -=` `one 0.75f, in[%D] / 3.0`;
            """;

    /** Iterations that share the array `w`, of which %W elements are used, or a scalar. Most write before they read. */
    static final String SCRATCH = """
            scratch:
              `element-type` `any-rank` `X=one WIDE` `maybe-risk` `F=one scratch` `W=one 2, 4, 9, (s + 1), (4 * h.two)`
                  `B=iterations` public Call apply(Data d) {`shared-host` return call(Self::kernel, h, v.%Ts(h.volume),
                  v.%Ts(`one 9, 9, 12, 5000`), v.%Ts(h.volume), h.n, h.m, `1..5`)`again`;}
                  static void kernel(Shared h, %T[] a, %T[] b, %T[] in, int n, int m, int s) {
                  final %T[] w = `one b, b, b, new %T[9]`; %T x = in[0]; `rank-%R` h.%Ks[0] = x; h.%Ks[1] = w[1];}
            scratch-before:
              5x -
              `fill`
            scratch-after:
              8x -
              `fill`
            scratch-body:
              6x `fill` `use`
              `use`
              `fill` `use` `fill` `use`
              3x `A=one x, h.%TTotal, w[0], w[s]` `scalar-use`
              `k=one %D % 4, %D & 1, %D / 3 % 2` w[%k] = in[%D]; w[%k] *= 3; a[%D] = w[%k];
            fill:
              0x -
              6x for (`maybe-marked` int %c = 0; %c < %W; %c++) {w[%c] = (%T) (in[%D] + %c);}
              for (int %c = %W - 1; %c >= `0..1`; %c--) {w[%c] = (%T) (in[%D] * %c);}
              for (int %c = 0; %c <= `one %D, h.keys[%D]` % %W; %c++) {w[%c] = (%T) (%D + %c);}
              for (int %c = 0; %c < %W; %c++) {if (in[%D] > %c - 2) {w[%c] = in[%D];}}
              for (int %c = 0; %c < %W; %c++) {w[%c] += in[%D];}
              w[0] = in[%D]; for (`maybe-marked` int %c = 1; %c < %W; %c++) {w[%c] = (%T) (w[%c - 1] + %c);}
              w[0] = in[%D]; w[1] = (%T) %D;
              Arrays.fill(w, in[%D]);
              for (int %c = 0; %c < %W; %c++) {w[%c] = 0;}
                  for (int %c = 0; %c < 3; %c++) {w[(h.keys[%D] + %c * %c) % %W]++;}
              2x if (`guard`) {`fill`}
              3x `?risk`w[h.wildKeys[%D] < 0 ? -%D - 1 : 0] = in[%D]; w[0] = in[%D];
            use:
              0x -
              3x {%T %t = 0; for (int %c = 0; %c < %W; %c++) {%t = (%T) (%t * 3 + w[%c]);} a[%D] = %t;}
              for (`maybe-marked` int %c = 0; %c < %W; %c++) {a[%D] += w[%c];}
              2x a[%D] += w[0] - w[`one 1, %W - 1, %W - 1, 8`];
              2x a[%D] = w[`one %D, h.keys[%D]` % %W];
              x += w[%W - 1];
              if (`guard`) {`use`}
            scalar-use:
              3x %A = (%T) (in[%D] * 3); a[%D] = (%T) (%A + %D);
              2x if (`guard`) {%A = in[%D];} a[%D] = %A;
              if (`guard`) {%A = in[%D];} else {%A = (%T) %D;} a[%D] = %A;
              if (`guard`) {%A = in[%D]; a[%D] += %A;}
              a[%D] = %A; %A = in[%D];
              %A = 0; for (`maybe-marked` int %c = 0; %c < %W; %c++) {%A += in[%D] * %c;} a[%D] = %A;
            """;

    /**
     * Updates in place, which write at %A and read at %B and %C; `b` may be `a`. In `shifts`, a marked loop reads at
     * its own index or %G from it, until an outer loop has `led` that read out of the row. In `offsets`, the subscripts
     * of the writes lie on one side of `i`, those of the reads on the other, and `i` moves one way in each loop.
     */
    static final String UPDATES = """
            shifts:
              `element-type` `any-rank` `F=one shifts` `L=one h.room` `J=-1..1` `U=-1..1` `update`
            update:
              `X=one WIDE, WIDE, WIDE, PEAKS` `maybe-risk` `B=iterations` public Call apply(Data d) {`shared-host`
                  %T[] a = v.%Ts(%L`shortfall`); %T[] in = v.%Ts(h.volume); h.where = d.ints(a.length);
                  return call(Self::kernel, h, a, `maybe-alias`, in, h.n, h.m, %J)`update-again`;}
                  static void kernel(Shared h, %T[] a, %T[] b, %T[] in, int n, int m, int s) {`%F-loops`
                  `maybe-new-unit`}
            shortfall:
              -
              `?risk` `one * 2 / 3, / 5`
            maybe-alias:
              3x a
              2x v.%Ts(a.length)
            update-again:
              5x -
              .times(`2..3`)
              2x .then(call(Self::kernel, h, a, `maybe-alias`, in, h.n, h.m, %U))
            maybe-new-unit:
              3x -
              h.unit ^= 1;
            shifts-loops:
              `E=one rows, rows, columns` `A=one 0` `B=one 0` `C=one 0` `P=one open` `Q=one open` `S=one 1` `rank-%R`
            shifts-before:
              `dimension` `Y=one %A` `H=one (%I + 1)` `A=in-%E`
                  `Y=one %B` `O=one %P` `H=shift-%O` `P=one %O` `B=in-%E`
                  `Y=one %C` `O=one %Q` `H=shift-%O` `Q=one %O` `C=in-%E` `S=one %S * (%N + 2)`
            shifts-after:
              8x -
              h.%Ks[%D] += in[%D];
              h.natives.set(h.keys[%D], h.natives.get(h.keys[%D]) + 1);
            shifts-body:
              `move`
            dimension:
              5x `V=one same, same, same, reversed` `G=one 1, -1` `W=one led`
              3x `V=one same, same, same, reversed` `G=one 0, s` `W=one open`
              2x `V=one halved, dropped, scaled` `G=one 1, -1, 0, s` `W=one open`
            shift-open:
              (%I + 1)
              3x (%I + 1 + `reach-%M`)`O=one %W`
            shift-led:
              (%I + `0..2`)
            reach-marked:
              %G
            reach-plain:
              `one 1, -1`
            in-rows:
              (%Y) * (%N + 2) + `subscript-%V`
            in-columns:
              %Y + %S * (`subscript-%V`)
            subscript-same:
              %H
            subscript-reversed:
              %N + 1 - %H
            subscript-halved:
              %H / 2
            subscript-dropped:
              0
            subscript-scaled:
              %H * h.unit
            move:
              6x a[%A] = `%K-mix`;
              3x a[%A] `one +=, -=` `one a, b`[%B];
              2x a[%A] = `one a, b`[%B];
              3x if (`guard`) {a[%A] = `%K-mix`;}
              a[%A] = `guard` ? b[%B] : in[%D];
              h.%Ks[%D] = b[%B]; a[%A] = in[%D];
              a[%A] = in[%D]; h.%Ks[%D] = b[%B];
              a[%A] = (%T) (b[%B] + in[%D]); b[%A] = (%T) (a[%C] + 1);
              a[%A] = `%K-mix`; h.where[%B] = h.where[%A] + %D;
              2x a[%A] = in[%D]; `one a, b`[%B] `one =, =, +=` (%T) %D;
              {%T %t = a[%A]; a[%A] = b[%B]; b[%B] = %t;}
              if (b[%B] > a[%A]) {a[%A] = b[%B];}
              9x `?risk`a[%A] = `%K-mix`; if (a[%A] > 1 && %D > h.late) {throw new IllegalStateException("at " + %D);}
            integer-mix:
              (%T) (`one a, b`[%B] * 3 + `one a, b`[%C] + in[%D])
            real-mix:
              (`one a, b`[%B] - `one a, b`[%C]) / 2 + in[%D]
            offsets:
              `element-type` `R=one 1, 1, 2` `F=one offsets` `L=one (4 * (h.volume + h.m) + 3 * h.reach + 50)`
                  `J=0..2` `U=0..2` `update`
            offsets-loops:
              final int t = h.reach; `counter step i` `sides-of-i` `line-%R`
            sides-of-i:
              4x `A=one i` `B=below-i` `C=below-i`
              4x `A=one i` `B=above-i` `C=above-i`
              2x `A=one i` `B=beside-i` `C=beside-i`
              `A=above-i` `B=below-i` `C=below-i`
              `A=below-i` `B=above-i` `C=above-i`
              `A=beside-i` `B=one i` `C=one i`
            below-i:
              3x `one i, i - 1, i - 1, i - 2, i - t, i - t`
              2x `one i / 2, i % 5, i % 64, i & -8, i & i - 1, 0, t + 2`
              Math.max(i - `3..40`, 0)
            above-i:
              3x `one i, i + 1, i + 1, i + 2, i + t, i + t`
              2x `one 2 * i, 2 * i + 1, i | 7, i + n, a.length - 1`
              i + `3..40`
            beside-i:
              `one i, i + s - 1, i + (s - 1) * 2, i + (s - 1) * t`
            line-1:
              4x for (@Parallel int i = t + 2; i < n; i += `one 1, 1, 1, 2, 3, h.two`) {`D=one i` `move`}
              2x for (@Parallel int i = 0; i < n; i++) {if (i < t + 2) {continue;} `D=one i` `move`}
              2x for (@Parallel int i = n - 1; i >= t + 2; i -= `one 1, 1, 2`) {`D=one i` `move`}
              2x for (@Parallel int x = 0; x < n; x++) {final int i = t + 2 + x * `one s, h.unit`; `D=one x` `move`}
              for (int pass = 0; pass < 3; pass++) {for (@Parallel int x = 0; x < n; x++) {
                  final int i = t + 2 + x * pass; `D=one x` `move`}}
            line-2:
              for (@Parallel int y = 0; y < m; y++) {for (`maybe-marked` int x = `0..1`; x < n; x++) {`in-line`}}
              for (`maybe-marked` int y = m - 1; y >= 0; y--) {for (@Parallel int x = 0; x < n; x++) {`in-line`}}
            in-line:
              final int i = t + 2 + y * `one h.pitch, h.pitch, n` + x; final int id = y * n + x; `D=one id` `move`
            """;

    /** Loops as people write them: first those that carry something, then those that only seem to. */
    static final String IDIOMS = """
            idioms:
              `element-type` `X=one WIDE, WIDE, TIES` `R=one 2` `B=iterations` public Call apply(Data d) {`shared-host`
                  %T[] a = v.%Ts(2 * h.room); int[][] g = new int[h.m][]; Arrays.setAll(g, row -> d.ints(h.n));
                  return call(Self::kernel, h, a, v.%Ts(h.room), g, h.n, h.m, `0..2`);}
                  static void kernel(Shared h, %T[] a, %T[] in, int[][] g, int n, int m, int s) {
                  final int size = n * m; final int q = h.square; `idiom` `maybe-idiom`}
            maybe-idiom:
              3x -
              `idiom`
            idiom:
              0x -
              for (@Parallel int i = 0; i < size; i++) {if (i > 0) {a[i] += a[i - 1];}}
              for (@Parallel int i = 0; i < size; i++) {a[i] = i == 0 ? in[0] : (%T) (a[i - 1] + in[i]);}
              for (@Parallel int i = size - 2; i >= 0; i--) {a[i] = (%T) Math.max(a[i], a[i + 1] - 1);}
              for (@Parallel int i = 0; i < size; i++) {a[i] -= a[`one 0, size - 1`];}
              for (@Parallel int i = 0; i < size; i++) {a[`one 0, s, size - 1, size`] += a[i];}
              for (@Parallel int i = 3; i < size; i++) {for (int k = 1; k <= 3; k++) {a[i] -= a[i `one -, +` k] / 4;}}
              for (int gap = 1; gap < size; gap *= 4) {for (@Parallel int i = gap; i < size; i++) {a[i] += a[i - gap];}}
              for (@Parallel int i = size - 1; i > 0; i--) {a[(i - 1) / 2] += a[i];}
              for (@Parallel int i = 0; i < size; i++) {a[i] = in[i]; a[size - 1 - i] = (%T) i;}
              for (@Parallel int i = 0; i < size; i++) {a[`one i / 2, i % 7, i * i & 63, i * s`] = in[i];}
              {int used = 0; for (@Parallel int i = 0; i < size; i++) {if (in[i] > 0) {a[used++] = in[i];}}
                  h.count = used;}
              for (@Parallel int i = 0; i < size; i++) {
                  if (in[i] > 0) {a[(int) `one h.count, h.integers[0]`++] = in[i];}}
              for (@Parallel int key : h.keys) {h.rows[0][key]++;}
              for (@Parallel int i = 1; i < h.bins; i++) {h.natives.set(i, h.natives.get(i - 1) + h.natives.get(i));}
              for (@Parallel int i = 1; i < m; i++) {for (@Parallel int j = 1; j < n; j++) {
                  a[i * n + j] = in[i] == in[j] ? (%T) (a[(i - 1) * n + j - 1] + 1)
                  : (%T) Math.max(a[(i - 1) * n + j], a[i * n + j - 1]);}}
              for (`maybe-marked` int i = 1; i < m - 1; i++) {for (@Parallel int j = 1; j < n - 1; j++) {
                  g[i][j] += g[i `one - 1, + 1`][j + `-1..1`] + g[i][j + `-1..1`];}}
              for (@Parallel int i = 0; i < m; i++) {for (@Parallel int j = 0; j < n; j++) {
                  g[`one 0, i, i / 2`][`one 0, j, j / 2`] `one +=, =` i - j;}}
              for (@Parallel int i = 0; i < q; i++) {for (`maybe-marked` int j = 0; j < i; j++) {
                  a[i] -= in[i * q + j] * a[j] / 64;}}
              for (@Parallel int i = 0; i < m; i++) {for (`maybe-marked` int j = 0; j < n; j++) {
                  a[i + j] += in[i] * in[j];}}
              for (@Parallel int i = 0; i < q; i++) {for (`maybe-marked` int j = i + 1; j < q; j++) {
                  a[i] += in[i] - in[j]; a[j] -= in[i] - in[j];}}
              for (@Parallel int k = 0; k < 5; k++) {for (@Parallel int i = 0; i < m; i++) {
                  for (@Parallel int j = 0; j < n; j++) {a[i * n + j] += in[i + k] * in[k + j];}}}
              for (@Parallel int i = 0; i < m; i++) {a[i] = 0; for (@Parallel int j = 0; j < n; j++) {
                  a[i] += in[i * n + j];} a[i] /= 3;}
              for (@Parallel int i = 0; i < m; i++) {%m(a, in, i * h.pitch, i * n, n);}
                  `member` static void %m(%T[] to, %T[] from, int at, int start, int count) {
                  for (`maybe-marked` int j = 0; j < count; j++) {to[at + j] `one =, +=` from[start + j];}}
              for (@Parallel int i = 0; i < m; i++) {System.arraycopy(in, i * n, a, i * h.pitch, n);}
              2x for (@Parallel int i = 0; i < q; i++) {for (`maybe-marked` int j = `one 0, i, i + 1`; j < q; j++) {
                  %T t = a[i * q + j]; a[i * q + j] = a[j * q + i]; a[j * q + i] = (%T) (t + 1);}}
              2x for (@Parallel int i = 0; i < size / `1..2`; i++) {
                  %T t = a[i]; a[i] = a[size - 1 - i]; a[size - 1 - i] = (%T) (t + i);}
              for (@Parallel int i = s + 1; i < size; i += `one 2, h.two`) {a[i] = (%T) (a[i - 1] + a[i + 1]);}
              for (@Parallel int i = 1; i < size; i++) {if (i % 2 == s % 2) {a[i] = (%T) (a[i - 1] - a[i + 1]);}}
              for (@Parallel int i = 1; i < size; i++) {a[2 * i] = (%T) (a[2 * i - 1] + a[2 * i + 1]);}
              for (@Parallel int i = 1; i < size; i++) {a[i] += a[size + i - 1] - a[size + i + 1] + a[0];}
              for (int half = size / 2; half > 0; half /= 2) {for (@Parallel int i = 0; i < half; i++) {
                  a[i] += a[i + half];}}
              for (int k = 0; k < Math.min(q, 4); k++) {for (@Parallel int i = k + 1; i < q; i++) {
                  for (@Parallel int j = k + 1; j < q; j++) {a[i * q + j] -= a[i * q + k] * a[k * q + j];}}}
              for (int sum = 2; sum < 2 * q - 1; sum++) {
                  for (@Parallel int i = Math.max(1, sum - q + 1); i < Math.min(q, sum); i++) {int j = sum - i;
                  a[i * q + j] = (%T) (a[(i - 1) * q + j] / 2 - a[i * q + j - 1] / 2 + in[j]);}}
              for (@Parallel int i = 0; i < size; i++) {a[2 * i + (h.keys[i] & 1)] = in[i];}
            """;

    private Meetings() { }
}
