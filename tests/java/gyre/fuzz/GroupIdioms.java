package gyre.fuzz;

/** The {@link Grammar} of what people write for work-groups: strided loops, trees, scans, tiles and private arrays. */
final class GroupIdioms {
    /**
     * Each step mixes something into the work-item's {@code v}, and ends with all reads of the tile behind a barrier.
     * Now and then an array is just too short, or an entry of {@code at} is out of range.
     */
    static final String RULES = """
            group-idioms:
              public Call apply(Data d) {`W=one 32, 32, 64, 64, 96, 128, 16, 8, 20` `H=one 1, 1, 1, 1, 1, 1, 2, 4`
                  int groups = `one 1, 2, 3, 5, 9`, n = `one 256, 384, 128, 128, 260, 37, 600, 3, 0`;
                  int[] at = d.ints(8, 0, n + 1); `habit-flaw`
                  return call(Self::kernel, new KernelContext(), d.ints((groups + 1) * n + `one 0, 0, 40, 40, 40, 900`),
                  d.bytes((groups * n + 31) / 32 * 34 + `one 0, 0, 70`), at, d.ints(groups * %W * %H), n)
                  .on(JvmGrid.grid(groups, 1, %W, %H));}
                  static void kernel(KernelContext c, int[] a, byte[] q, int[] at, int[] to, int n) {
                  final int size = %W * %H, me = %H == 1 ? c.localIdx : c.localIdy * %W + c.localIdx;
                  final int g = c.groupIdx; final int[] tile = c.allocateIntLocalArray(size * 8);
                  for (int k = 0; k < 8; k++) {tile[k * size + me] = me * 31 + k;} c.localBarrier();
                  int v = to[g * size + me]; `habit` `habit-maybe` `habit-maybe` to[g * size + me] = v;}
            habit-flaw:
              9x -
              at[`0..3`] = `one -1, n + 1, 5 * n, Integer.MAX_VALUE - 40, Integer.MIN_VALUE`;
              at[`5..7`] = `one -1, n + 1, 2 * n + 50`;
            habit-maybe:
              -
              2x `habit`
            habit:
              4x {`habit-loop`}
              3x {`habit-sums`}
              3x {tile[me] = v; c.localBarrier(); `habit-rounds` v += tile[`one 0, 0, me, size - 1`]; c.localBarrier();}
              3x {tile[`habit-own`] = v; c.localBarrier(); `habit-reads` c.localBarrier();}
              2x {if (`habit-takers`) {tile[`habit-own`] += `one v, a[g * n + me], a[at[1] + me]`;} c.localBarrier();
                  v ^= tile[`habit-place`]; c.localBarrier();}
              2x {`habit-private`}
              2x {`habit-tiles`}
              {if (size % 32 == 0) {c.localBarrier(); float f = v & 1023; v += (int) `habit-simd`; c.localBarrier();}}
              {if (`one g == 1, at[2] > n / 2, n > 300`) {`habit`}}
              {c.localBarrier(); v += `one me, a[me], tile[me]`; c.localBarrier(); tile[me] ^= v; c.localBarrier();}
            habit-simd:
              2x c.simdSum(f)
              c.simdShuffleDown(f, `one 1, 5, 16, 40, g + 1`)
              c.simdBroadcastFirst(c.simdSum(f) - f)
            habit-start:
              4x me
              `one 4 * me, me % 32, me / 2, size - 1 - me, at[0] + me, n / 4 * 4 + me, c.globalIdx, me * me`
            habit-end:
              3x < n
              `one <= n - 1, < n - 3, < size, <= 2 * size, < at[1], <= at[1] - 1, < at[g % 4], < n - me, < 70`
            habit-loop:
              4x for (int j = `habit-start`; j `habit-end`; j += `one size, size, 4 * size, 32, 3`) {
                  v = v * 3 + `habit-term`;}
              for (int j = `habit-start`; j `habit-end`; j += `one c.globalGroupSizeX, n + 1, at[3] % 50 + 51`) {
                  v = v * 3 + `habit-term`;}
              for (int j = me; j < size * `1..8`; j += size) {tile[j] += a[g * n + j % (n + 1)];} c.localBarrier();
              for (int j = me; j `habit-end`; j += size) {for (int k = 0; k < `one 4, 16, 17`; k++) {
                  v += a[`one j / 16 * 16 + k, j * 16 + k, j`] ^ tile[k];}} c.localBarrier();
            habit-term:
              3x a[g * n + j]
              `one a[j] * a[g * n + j], a[at[2] + j], a[j + 1], a[j / 32], a[j ^ 1], a[j % 16 + j / 16 * 16], a[j >> 5]`
              2x q[(g * n + j) / 32 * 34 + 2 + j % 32] * q[j / 32 * 34]
              (q[j / 32 * 18 + j % 16] >> (j & 16) / 4 & 15) * a[j]
            habit-sums:
              `k=one 4, 4, 4, 2, 8`
                  `t=one a[g * n + p], a[p] * q[j / 32 * 34 + 2 + j % 32 + p - j], a[p] * a[j], a[p] + p`
                  int s0 = 1, s1 = 1, s2 = 1, s3 = `one 1, 1, 1, 1, 2`;
                  for (int j = %k * me; j < `one n - 3, n - 3, n, at[1] - 3`; j += %k * size) {
                  int p = j; s0 = s0 * 3 + %t; p = j + 1; s1 = s1 * 3 + %t;
                  p = j + `one 2, 2, 2, 2, 2, 3`; s2 = `one s2, s2, s2, s2, s2, s1` * 3 + %t;
                  p = j + 3; s3 = s3 * 3 + %t;}
                  v += `one s0 + 3 * s1 + 5 * s2 + 7 * s3, s0 + 3 * s1 + 5 * s2 + 7 * s3, s0 - s1`;
            habit-rounds:
              2x for (int s = size / 2; s > 0; `one s /= 2, s >>= 1`) {
                  if (me < s) {tile[me] = tile[me] * 3 + tile[me + s];} c.localBarrier();}
              for (int s = 1; s < size; s *= 2) {
                  if (me % (2 * s) == 0 && me + s < size) {tile[me] -= tile[me + s];} c.localBarrier();}
              for (int s = 1; s < size; s <<= 1) {int p = 2 * s * me;
                  if (p + s < size) {tile[p] = tile[p] * 3 - tile[p + s];} c.localBarrier();}
              for (int r = 0; r < `1..5`; r++) {int x = me >= 1 << r ? tile[me - (1 << r)] : 0; c.localBarrier();
                  tile[me] += x; c.localBarrier();}
              for (int k = 2; k <= `one 4, 8, 32`; k *= 2) {for (int s = k / 2; s > 0; s /= 2) {int p = me ^ s;
                  if (p > me && ((me & k) == 0) == (tile[me] > tile[p])) {
                  int x = tile[me]; tile[me] = tile[p]; tile[p] = x;} c.localBarrier();}}
            habit-takers:
              `one me == 0, me == size - 1, me < 7, me >= 3, me % 32 == 0, me / 32 == 1, me % 3 == 1, (me & 5) != 0`
              `one me < 16 && v > 0, c.localIdx < 2, c.localIdy == 1, me < 8 || me > 12, me < n, me > 2000`
            habit-own:
              2x me
              `one me ^ 3, size - 1 - me, 2 * me + 1, 8 * me, 4 * me + (me & 3), me / 8 * 9 + me % 8`
              c.localIdx * %H + c.localIdy
            habit-place:
              `one me, me ^ 1, me ^ 21, me / 2, me / 32, me % 16, 8 * me + 3, 3 * me, (me + 1) % size, me + at[4] % 9`
              `one v & 31, me * 32 % (size * 8), me / 4 * 8 + me % 2, size * 8 - 1 - me * 5, size * 8 - me`
            habit-reads:
              v += tile[`habit-place`];
              for (int k = 0; k < `one 2, 4, 8`; k++) {
                  v = v * 5 + tile[`one 8 * me + k, me / 4 * 32 + k, k * size + me`];}
              v += tile[4 * me] - tile[4 * me + 1] * tile[4 * me + `one 2, 3, 3, 5`];
            habit-private:
              `m=one 3, 4, 16, 21` int[] own = new int[%m];
                  for (int t = 0; t < `one 2, at[1] % 5, g`; t++) {`habit-change`
                  for (int k = 0; k < %m; k++) {own[k] = own[`one k, k, k / 2, 0`] * 3 + `one v + k, tile[k]`;}}
                  v += own[`one me % 3, me & 1, 2, v & 3`]; c.localBarrier();
              `m=one 8, 16, 64` int[] own = new int[%m];
                  for (int t = 0; t < `one 2, at[1] % 5, g`; t++) {`one ;, ;, c.localBarrier();, v ^= own[me & 7];`
                  for (int k = 0; k < `one %m, %m, %m, %m - 1`; k++) {`one ;, ;, if (k > t)`
                  own[k] += v * k + `one tile[k], tile[k], a[at[5] + k], a[v & k]`;}}
                  `one v += own[me % 8];, if (me < %m) {v += own[me];}, v += own[g & 7] - own[7 - me % 8];`
                  for (int k = `one me, %m, %m`; k < %m; k += size) {v ^= own[k];} c.localBarrier();
            habit-change:
              2x -
              own[`one me % 3, t, 1`] += v;
              c.localBarrier();
            habit-tiles:
              for (int first = 0; first `one <= at[5], < at[5], < n, <= at[5 + g % 3] - 1`; first += 8) {
                  int last = Math.min(first + `one 7, 7, 7, 8`, `one at[5], n - 1`);
                  for (int t = first + me; t <= last; t += size) {tile[(t - first) * `one 1, size`] = a[g * n + t];}
                  c.localBarrier(); for (int t = 0; t <= last - first; t++) {v = v * 3 + tile[t * `one 1, size`];}
                  c.localBarrier();}
            """;

    private GroupIdioms() { }
}
