package gyre.fuzz;

/** The {@link Grammar} of whole programs: a method `apply` that binds kernels to random data, and those kernels. */
final class Programs {
    static final String IMPORTS = """
            import static gyre.kernels.Call.call;
            import gyre.fuzz.*;
            import gyre.kernels.*;
            import gyre.kernels.Things.*;
            import java.util.Arrays;
            import java.util.function.*;
            import uk.ac.manchester.tornado.api.*;
            import uk.ac.manchester.tornado.api.annotations.*;
            import uk.ac.manchester.tornado.api.math.TornadoMath;
            import uk.ac.manchester.tornado.api.types.*;
            import uk.ac.manchester.tornado.api.types.vectors.Float4;
            """;

    /** In `loop`, each id below h.n comes up at most once. `from` is read anywhere, and `to` is written at the id. */
    static final String LOOPS = """
            program:
              30x `apply` call(Self::kernel, h, from, to)`again`;}
                  static void kernel(Host h, int[] from, int[] to) {`maybe-risk` `loops`}
              4x `apply` call(new Self()::kernel, h, from, to).then(call(Self::second, h, to, from));}
                  void kernel(Host h, int[] from, int[] to) {`maybe-risk` `loop`}
                  static void second(Host h, int[] from, int[] to) {`loop`}
              10x `apply` `reduction`
              2x `apply` call(Self::kernel, h).within(1e-6);} static void kernel(Host h) {
                  for (@Parallel int i = 0; i < h.n; i++) {final int id = i; if (`boolean*4`) {`elementary`}}}
              14x `groups`
              6x `group-idioms`
              6x `nest`
              5x `contraction`
              5x `filter`
              6x `products`
              4x `narrow-product`
              6x `sweeps`
              6x `stencils`
              2x `recurrences`
              8x `streams`
              4x `blocks`
              5x `graph`
              10x `ranges`
              4x `gathers`
              5x `row-sums`
              3x `rounds`
              5x `scans`
              19x `meeting`
              8x `steps`
              2x `relaxation`
              4x `chain`
              6x `defaults`
              10x `pipeline`
              10x `crowd`
            apply:
              public Call apply(Data d) {Host h = new Host(d, `one 0, 1, 7, 16, 37, 37, 64, 67, 67, 131, 259, 1031`);
                  int[] from = d.edgyInts(h.n + 64); int[] to = d.ints(h.n + 64); return
            again:
              9x -
              .times(2)
            maybe-risk:
              4x -
              `val risk`
            loops:
              12x `loop`
              3x if (h.n > 0) {`sequential` `sequential` `loop` `sequential`}
              `loop` {int[] spare = from; from = to; to = spare;} %m(h, from, to);
                  `member` static void %m(Host h, int[] from, int[] to) {`loop`}
              for (int step = 0; step < `one 2, 3, h.eight / 2`; step++) {h.outInts[4 * h.n] += step;
                  %m(h, from, to, step); int[] spare = from; from = to; to = spare;}
                  `member` static void %m(Host h, int[] from, int[] to, int step) {`val int step` `loop`}
              final int %a = from[3]++; `val int %a` if (%a % 4 != 0) {`loop`} to[h.n] = to[0] + %a;
            sequential:
              -
              final int[] %a = %m(h, h.n - 1); `val ints %a` `member` static int[] %m(Host h, int id) {
                  `counter result ints` `block*9` return `ints*4`;}
              5x `t=one int, int, long, float, boolean, Pair, Shape, Gear, IntUnaryOperator`
                  final %t %a = %m(h, h.n / `2..9`); `val %t %a` `member` static %t %m(Host h, int id) {
                  `counter result %t` `block*9` return `%t*4`;}
            loop:
              8x for (@Parallel int i = 0; i < h.n; i++) {final int id = i; `body`}
              2x for (@Parallel int i = `0..5`; i <= h.n - 1; i += `one 1, 2, 3, h.eight`) {final int id = i; `body`}
              2x for (@Parallel int i = h.n - 1; i `one >, >=` `0..2`; i -= `1..3`) {final int id = i; `body`}
              for (@Parallel int i = -h.scale; i < h.n - h.scale; i++) {final int id = i + h.scale; `body`}
              for (@Parallel long i = 1L << 33; i < (1L << 33) + h.n; i++) {final int id = (int) i; `body`}
              for (@Parallel int i = 0; i < h.bound[0]; i++) {final int id = i; `body`}
              4x `w=one 1, 3, 5, 16, 18, h.eight` for (@Parallel int i = 0; i < h.n / %w; i++) {
                  for (@Parallel int j = 0; j < %w; j++) {`counter int i` `counter int j`
                  final int id = `one i * %w + j, j * (h.n / %w) + i`; `body`}}
              for (@Parallel int i = 0; i < h.n / 6; i++) {final int %a = h.each[i]; `val int %a`
                  for (@Parallel int j = 0; j < 2; j++) {for (@Parallel int k = 2; k >= 0; k--) {
                  final int id = i * 6 + `one j * 3 + k, k * 2 + j`; `body`}}}
              for (@Parallel int i = 0; i < h.n / 8; i++) {for (@Parallel int j = i & 7; j < 8; j++) {
                  final int id = i * 8 + j; `body`}}
            body:
              final int[] %f = from; `val ints %f` `counter return continue` long sum = 0; `counter sum`
                  `val nesting` int %a = `int*2`; `var int %a` float %b = `float*1`; `var float %b`
                  `n=one 8, 22, 22, 22, 50, 120` `block*%n` `block*%n` `observe` to[id] = Long.hashCode(sum);
            reduction:
              `T=one int, long, float, double` `O=%T-operator` `P=int-operator`
                  call(Self::kernel, h, from, to, new %T[] {`-3..9`}, d.ints(1));}
                  static void kernel(Host h, int[] from, int[] to, @Reduce %T[] total, @Reduce int[] other) {
                  `maybe-risk` `counter sink` `S=one reduce` `loop`}
            int-operator:
              `one plus, plus, times, min, max, and, or, xor`
            long-operator:
              `int-operator`
            float-operator:
              `one whole-plus, sign-times, min, max`
            double-operator:
              `float-operator`
            sink:
              0x -
              `sink-%S`
            sink-reduce:
              2x `R=one total[0]` `U=one %T` `combine-%O`
              `R=one other[0]` `U=one int` `combine-%P`
            combine-plus:
              %R += `%U*2`;
              %R = `%U*2` + %R;
            combine-times:
              %R *= `%U*2` | 1;
            combine-min:
              %R = Math.min(%R, `%U*2`);
              {%U %x = `int*2` | 1; if (%x < %R) {%R = %x;}}
            combine-max:
              {%U %x = `int*2` | 1; %R = %x > %R ? %x : %R;}
              %R = Math.max(`%U*2`, %R);
            combine-and:
              %R &= ~(1 << `int*2`);
            combine-or:
              %R |= 1 << `int*2`;
            combine-xor:
              %R ^= `%U*2`;
            combine-whole-plus:
              %R += `int*2` & 7;
            combine-sign-times:
              %R *= `boolean*2` ? -1 : 1;
            elementary:
              h.outDoubles[id] = Math.`one sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, exp, expm1, log, log1p,
                  log10, cbrt`(`double*4`);
              h.outDoubles[id] = Math.`one pow, atan2, hypot`(`double*3`, `double*3`);
              h.outFloats.set(id * 2, TornadoMath.`one sin, cos, tan, atan, tanh, exp, log`(`float*4`));
              h.outFloats.set(id * 2, TornadoMath.`one pow, atan2`(`float*3`, `float*3`));
            """;

    /** Barriers stand only where all of a group's live items come together. `tile` is written only between two. */
    static final String GROUPS = """
            groups:
              public Call apply(Data d) {WorkerGrid grid = JvmGrid.grid(`grid-sides`);
                  long[] all = grid.getGlobalWork(); Host h = new Host(d, (int) (all[0] * all[1] * all[2]));
                  return call(Self::kernel, new KernelContext(), h, d.ints(h.n), d.ints(8)).on(grid);}
                  static void kernel(KernelContext c, Host h, int[] to, int[] bins) {
                  final int size = c.localGroupSizeX * c.localGroupSizeY * c.localGroupSizeZ;
                  final int me = (c.localIdz * c.localGroupSizeY + c.localIdy) * c.localGroupSizeX + c.localIdx;
                  final int id = (c.globalIdz * c.globalGroupSizeY + c.globalIdy) * c.globalGroupSizeX + c.globalIdx;
                  final int[] tile = c.allocateIntLocalArray(`one size, 128`); tile[me] = id; c.localBarrier();
                  `val int me` `val tile tile` `maybe-risk` `maybe-return` `counter sink` `S=one atomic`
                  long sum = 0; `counter sum` int %a = `int*2`; `var int %a`
                  `n=one 20, 50, 50, 150` `phases*%n` `observe` to[id] = Long.hashCode(sum);}
            grid-sides:
              1, 2
              6x `1..3`, `one 1, 3, 7, 16, 21, 32, 33, 40`
              2x `1..2`, `1..2`, `1..9`, `1..4`
              `1..2`, 1, 2, `1..5`, `1..2`, `1..3`
            maybe-return:
              2x -
              `counter return return`
            sink-atomic:
              c.atomicAdd(bins, `int*1` & 7, `int*2`);
              -
            phases:
              0x -
              `phase*0` `block*4`
              2x `phase` `block` `phase`
              `block` `phase` `block` `phase`
            phase:
              0x -
              5x int %a = `int*3`; c.localBarrier(); tile[me] = %a; c.localBarrier(); `var int %a`
              c.`one localBarrier, globalBarrier`();
              3x for (int %i = 0; %i < `uniform`; %i++) {`counter int %i` `phases` `observe`}
              int %n = 0; while (true) {`phases` if (++%n >= `uniform`) {break;} `phase` `observe`}
              2x if (`uniform` % 2 == 0) {`phases` `observe`} else {`block` `observe`}
            uniform:
              2
              `0..3`
              2x c.groupIdx + `0..1`
              h.eight / 4
              2x (h.ints[c.groupIdx] & 3)
            """;

    private Programs() { }
}
