package gyre.fuzz;

/** The {@link Grammar} of contractions over bytes, shorts and BF16 numbers, which a CPU's matrix units may take. */
final class NarrowProducts {
    /**
     * The nests are those of {@link Contractions}. Some factors only just fit a narrow format, and others only just
     * miss. The floats are small whole numbers times one power of two, so that their sums are exact in any order.
     */
    static final String RULES = """
            narrow-product:
              `narrow-types` public Call apply(Data d) {int[] size = {`one 1, 1, 2, 3`, `contraction-sides*9`};
                  int g = size[0], m = size[1], h = size[2], w = size[3], p = size[4], q = size[5];
                  int length = Math.max(0, g * p * (h + q) * (w + q) - `one 0, 0, 0, 0, 0, 0, 0, 1`); `narrow-%T-data`
                  return call(Self::kernel, a, b, out, d.ints(m, 0, m), new Self(g, m, h, w, p, q)).math("%M");}
                  final int gs, m, h, w, p, q;
                  public Self() {this(0, 0, 0, 0, 0, 0);}
                  Self(int gs, int m, int h, int w, int p, int q) {
                  this.gs = gs; this.m = m; this.h = h; this.w = w; this.p = p; this.q = q;}
                  static void kernel(%L[] a, %R[] b, %T[] out, int[] pick, Self z) {
                  final int gs = z.gs, m = z.m, h = z.h, w = z.w, p = z.p, q = z.q;
                  `A=contraction-left` `B=contraction-right` `O=one out[((g * m + i) * h + y) * w + x]` `narrow-loops`}
                  static %T left(int v, int own) {return `narrow-%T`;}
                  static %T right(int v, int own) {return `narrow-%T`;}
                  static short[] bits(Data d, int n, float scale) {int[] whole = d.ints(n, -9, 10);
                  short[] all = new short[n];
                  for (int i = 0; i < n; i++) {all[i] = (short) (Float.floatToIntBits(whole[i] * scale) >> 16);}
                  if (n > 0) {all[d.ints(1, 0, n)[0]] = (short) `one 0, 0x8000, 0x7F80, 0xFF80, 0x7FC0`;} return all;}
            narrow-types:
              3x `T=one int` `L=one byte, byte, byte, short` `R=one byte, byte, byte, byte, short, char` `M=one exact`
              `T=one float` `L=one short` `R=one short` `M=one fused, fused, fast`
            narrow-int-data:
              %L[] a = d.%Ls(g * m * p * q); %R[] b = d.%Rs(length); int[] out = d.ints(g * m * h * w + 1);
            narrow-float-data:
              float scale = `one 1, 1, 0x1p-57f, 0x1p-70f`; float[] out = new float[g * m * h * w + 1];
                  short[] a = bits(d, g * m * p * q, scale), b = bits(d, length, scale);
            narrow-int:
              6x v
              4x v & 255
              (v & 15) - 8
              (v & 255) - `one 128, 127, 129`
              (byte) v + `one 128, 127, 129`
              v - (byte) own
              v >> `one 1, 7, 8`
              v * `one 255, 256, 257`
              v > 0 ? v : `one 0, -128, -129, 256`
            narrow-float:
              8x Float.intBitsToFloat(v << 16)
              Math.max(Float.intBitsToFloat(v << 16), 0)
              -Float.intBitsToFloat(v << 16)
            narrow-loops:
              2x for (@Parallel int g = 0; g < gs; g++) {for (@Parallel int i = `0..1`; i < m; i++) {
                  for (@Parallel int y = 0; y < h; y++) {for (@Parallel int x = `contraction-columns`; x++) {
                  `contraction-skip` `narrow-sums`}}}}
              2x for (@Parallel int i = 0; i < m; i++) {for (@Parallel int x = `contraction-columns`; x++) {
                  final int g = 0, y = 0; `narrow-sums`}}
              for (@Parallel int x = 0; x < w; x++) {for (@Parallel int i = 0; i < m; i++) {
                  final int g = 0, y = 0; `narrow-sums`}}
            narrow-sums:
              5x @Reduce %T s = `one 0, 0, %O`; `S=narrow-step` `narrow-steps` %O = `one s, s, s > 0 ? s * 2 : 0`;
              %T s = 0; `S=narrow-step` `narrow-steps` %O += s;
              @Reduce %T s = 0, t = 0; `S=narrow-two-steps` `narrow-steps` %O = s > t ? s : t * 2;
            narrow-steps:
              for (int c = `contraction-range`; c++) {`contraction-border-c`
                  for (int d = `contraction-taps`; d++) {`contraction-border` %S}}
              2x for (int c = `contraction-range`; c++) {final int d = 0; %S}
            narrow-step:
              s `one +=, +=, +=, -=` left(%A, i) * right(%B, x);
              s += right(%B, c) * left(%A, c);
              s += left(%A, `one i, i, x`) * right(%B, x);
            narrow-two-steps:
              s += left(%A, i) * right(%B, x); t `one +=, -=` left(a[i * p * q + c], i) * right(%B, x);
              s += left(%A, i) * right(%B, x); t += left(%A, i) * right(b[c * w + x], x);
            """;

    private NarrowProducts() { }
}
