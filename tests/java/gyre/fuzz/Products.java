package gyre.fuzz;

/** The {@link Grammar} of sums that a matrix unit may take, in every format and layout, and of near misses. */
final class Products {
    /** %I and %J are the places of a step's factors in `a` and `b`, whose lines are `pitch` apart. */
    static final String RULES = """
            products:
              `product-types` `P=one 0, 0, 0, 0, 3, 16` public Call apply(Data d) {
                  int[] size = {`one 1, 1, 1, 3`, `product-sides`}; int odd = `one 0, 0, 1, 5`;
                  int gs = size[0], m = size[1], n = size[2], depth = size[3], line = depth + %P;
                  %T[] out = new %T[gs * m * n + m]; int[] starts = d.ints(out.length, -9, 9);
                  for (int p = 0; p < out.length; p++) {out[p] = starts[p] == 7 ? (%T) %Z : starts[p];}
                  return call(Self::kernel, new Factors(d, gs * (m + 2) * (line + 1) + 16, odd),
                  new Factors(d, gs * (n + 2) * (line + 1) + 16, odd), out, d.ints(m, 0, m), new Self(gs, m, n, depth))
                  .math(`one null, null, null, "fused", "exact"`);}
                  final int gs, m, n, depth; public Self() {this(0, 0, 0, 0);}
                  Self(int gs, int m, int n, int depth) {this.gs = gs; this.m = m; this.n = n; this.depth = depth;}
                  static void kernel(Factors a, Factors b, %T[] out, int[] pick, Self z) {
                  final int gs = z.gs, m = z.m, n = z.n, depth = z.depth, pitch = depth + %P;
                  `I=product-left` `J=product-right` `O=one out[(g * m + i) * n + j], out[(g * n + j) * m + i]`
                  `product-loops`}
            product-types:
              4x `T=one int, int, int, long` `R=one /* any order */` `Z=one 0` `F=one ints`
              2x `T=one float` `R=one @Reduce` `Z=one 0` `F=one halves, bf16s`
              3x `T=one float` `R=one @Reduce` `Z=one 0` `F=one floats`
              `T=one float` `R=one /* in order */` `Z=one -0.0f` `F=one halves, floats`
              3x `T=one double` `R=one /* in order */` `Z=one -0.0` `F=one doubles`
              `T=one double` `R=one @Reduce` `Z=one 0` `F=one doubles`
            product-sides:
              3, 5, 4
              3x `1..70`, `1..70`, `1..200`
              3x `one 32, 64, 136`, `one 32, 68, 264`, `one 16, 48, 64, 128, 272, 640`
              2x `100..270`, `100..270`, `60..300`
            product-left:
              4x (g * m + i) * pitch + k
              i * pitch + k + `one 0, 1, 4, 16`
              2x (g * pitch + k) * m + i
              pick[i] * pitch + k
            product-right:
              4x (g * n + j) * pitch + k
              j * pitch + k + `one 0, 2, 8, 16`
              3x (g * pitch + k) * n + j
              j + k
            product-loops:
              4x for (@Parallel int i = 0; i < m; i++) {for (@Parallel int j = `product-columns`; j++) {
                  final int g = 0; `product-body`}}
              3x for (@Parallel int g = 0; g < gs; g++) {for (@Parallel int i = `0..1`; i < m; i++) {
                  for (@Parallel int j = `product-columns`; j++) {`product-body`}}}
              for (@Parallel int i = 0; i < m; i++) {final int g = 0; for (int k = 0; k < depth; k++) {
                  if (a.bytes[%I] > `one 0, 100`) {for (int j = 0; j < n; j++) {%O += `product-%F`;}}}}
              2x final int g = 0, w = `one 8, 16, depth % 7 + 3`; for (@Parallel int u = 0; u < m; u += w) {
                  for (int v = `0..1`; v < n; v += `one w, w, w, 8`) {
                  for (int i = u; `one i < u + w && i < m, i < m && i < u + w, i < m && i < u + w - 1`; i++) {
                  for (int j = v; j < Math.min(n, v + w); j++) {`product-body`}}}}
              for (@Parallel int i = 0; i < m; i++) {final int g = 0; %T top = 0;
                  for (int j = 0; j < n; j++) {`product-sum` top = Math.max(top, s);} out[gs * m * n + i] = top;}
            product-columns:
              6x 0; j < n
              0; j < Math.min(n, i + 1)
            product-body:
              5x `product-sum` %O = s;
              2x `product-sum` %O = Math.max(s + pick[i], 0) + (j & 3);
              `product-sum` %O += s;
              %R %T s = 0, t = 1; for (int k = `product-range`; k++) {s += `product-%F`; t -= `product-%F`;}
                  %O = s > 0 ? t : s;
              2x for (int k = `product-range`; k++) {`product-skip` %O `one +=, -=` `product-%F`;}
              for (int k = 0; k < depth; k++) {%T t = `product-%F`; if (t `one <, >` %O) {%O = t;}}
            product-sum:
              6x %R %T s = `product-start`; for (int k = `product-range`; k++) {`product-skip`
                  s `one +=, +=, -=` `product-%F`;}
              %R %T s = `product-start`; for (int c = 0; c < depth / 3; c++) {for (int d = 0; d < 3; d++) {
                  final int k = c * 3 + d; `product-skip` s += `product-%F`;}}
              %R %T s = 0; for (int c = 0; c < depth; c += 16) {
                  for (int k = c; k < Math.min(depth, c + `one 16, 16, 9`); k++) {s += `product-%F`;}}
              %R %T s = 0; final int first = i * `one pitch, 16, 3`; for (int p = first; p < first + depth; p++) {
                  final int k = p - first; s += `product-%F`;}
              %R %T s = 0; int c = 0; for (; c + `1..2` `one <, <=` depth; c += `1..2`) {
                  final int k = c; s += `product-%F`;}
                  for (; c < depth; c++) {final int k = c; s -= `product-%F`;}
            product-start:
              3x 0
              `one 5, i - j, %Z`
              %O
            product-range:
              8x 0; k < depth
              `one 1, 16, i, j`; k < depth
              0; k < Math.min(depth, `one i + 1, j, i + j`)
            product-skip:
              8x -
              if (`one k % 3 == 1, (i + k & 7) == 0, j + k < 9, a.bytes[%I] < 0`) {continue;}
            product-ints:
              6x `X=one a` `Y=one %I` `product-int` * `X=one b` `Y=one %J` `product-int`
              `X=one b` `Y=one %J` `product-int` * `X=one a` `Y=one %I` `product-int`
            product-int:
              4x %X.bytes[%Y]
              2x (%X.bytes[%Y] & 255)
              ((%X.bytes[%Y]`one , & 255`) `one +, -` `one m, pick[i], b.bytes[j], a.shorts[k]`)
              ((%X.bytes[%Y] `one & 15, >> 4, >>> 28` ) - 8)
              `one %X.shorts[%Y], (byte) %X.shorts[%Y], (%X.bytes[%Y] - 1), -%X.bytes[%Y], (%X.shorts[%Y] >> 8)`
            product-halves:
              `one , , -`a.halves.get(%I).getFloat32() * b.halves.get(%J).getFloat32()
            product-bf16s:
              BFloat16.bf16ToFloat(a.bf16[%I]) * BFloat16.bf16ToFloat(b.bf16[%J])
            product-floats:
              `X=one a` `Y=one %I` `product-float` * `X=one b` `Y=one %J` `product-float`
              a.floats[%I] * b.bytes[%J] * `one b.floats[j], b.floats[k / 32], a.floats[i], 0.25f`
              a.wide[%I] * `X=one b` `Y=one %J` `product-narrow`
              `X=one a` `Y=one %I` `product-narrow` * b.wide[%J]
            product-float:
              2x `product-narrow`
              (%X.bytes[%Y] * `one 0.5f, 3f, %X.floats[k / 32]`)
            product-narrow:
              2x %X.floats[%Y]
              %X.halves.get(%Y).getFloat32()
              BFloat16.bf16ToFloat(%X.bf16[%Y])
              `one FP8.e4m3ToFloat(%X.e4m3[%Y]), FP8.e5m2ToFloat(%X.e5m2[%Y]), (float) (%X.bytes[%Y] >> 6)`
            product-doubles:
              4x a.doubles[%I] * b.doubles[%J]
              `one 1.5, -2, (m - 40), 1.0 / (n & 1), a.doubles[k], a.doubles[i]` * a.doubles[%I] * b.doubles[%J]
              (double) a.wide[%I] * b.`one floats, bytes`[%J]
            """;

    private Products() { }
}
