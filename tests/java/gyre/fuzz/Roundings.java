package gyre.fuzz;

/**
 * The {@link Grammar} of graphs in the default maths mode, full of products that feed sums. No sum is carried round a
 * loop, so each operation must round as it does on the JVM. A task never writes the array `y`.
 */
final class Roundings {
    static final String RULES = """
            defaults:
              `T=one float, float, double` public Call apply(Data d) {int n = `one 7, 64, 259, 1031, 4099, 70001`;
                  %T[] p = `rounding-data`; %T[] q = `one p.clone(), d.%Ts(n)`; %T[] r = `rounding-data`;
                  %T f = d.%Ts(1)[0]; return `rounding-task``more-rounding``more-rounding`.inDefaultMath()`again`;}
            rounding-data:
              5x d.%Ts(n, -2, 2)
              new Samples(d, Samples.Kind.EDGY).%Ts(n)
            more-rounding:
              -
              .then(`rounding-task`)
            rounding-task:
              5x call(Self::%m, `one p, q, r`, `task-arrays`, f, n)
                  `member` static void %m(%T[] x, %T[] y, %T[] z, %T f, int n) {`rounding-loop*99`}
              call(Self::%m, new KernelContext(), `one p, q, r`, `task-arrays`, f, n).on(JvmGrid.grid(n / 32 + 1, 32))
                  `member` static void %m(KernelContext c, %T[] x, %T[] y, %T[] z, %T f, int n) {
                  final int i = c.globalIdx; if (i < n) {`rounding-body*99`}}
            rounding-loop:
              6x for (@Parallel int i = 0; i < n; i++) {`rounding-body`}
              2x for (@Parallel int row = 0; row < n / 7; row++) {for (`maybe-marked` int j = 0; j < 7; j++) {
                  final int i = row * 7 + j; `rounding-body`}}
              for (int i = 0; i < Math.min(n, 99); i++) {`rounding-body`}
              final %T %g = f * f `one +, -` y[0]; `val real %g` for (@Parallel int i = 0; i < n; i++) {`rounding-body`}
            rounding-body:
              final %T u = x[i]; final %T v = y[`one i, i, i, 0, n - 1 - i`]; `val real f` `val real u` `val real v`
                  `rounding-steps`
            rounding-steps:
              0x z[i] = u * v + f;
              5x z[i] = `real*9`;
              2x z[i] `one +=, -=` `real*1` * `real*1`;
              z[i] = `real*1` * `real*1`;
              z[i] = u `one +, -` v;
              3x final %T %a = `real*4`; `val real %a` `rounding-steps`
              if (`real*4` > `real*2`) {`rounding-steps`} else {`rounding-steps`}
              3x %T %a = `real*1`; for (int %k = 0; %k < `one 3, 8, i % 5, n % 9`; %k++) {`A=one %a` `recurrence`}
                  `val real %a` z[i] = %a + `real*2` * `real*1`;
              %T %a = 0; %T %b = 0; int %k = 0; for (; %k < 40 && %a * %a + %b * %b <= 4; %k++) {
                  %T %t = %a * %a - %b * %b + u / 2; %b = 2 * %a * %b + v / 2; %a = %t;} z[i] = %a + %k;
              int %a = 0; for (int %k = 0; %k < 4; %k++) {%a += (int) ((`real*3` * %k + v) * 1e6f);} z[i] = %a;
            recurrence:
              %A = %A * `real*1` `one +, -` `real*1`;
              %A = `real*1` `one +, -` %A * `real*1`;
              %A = Math.`one min, max`(%A, `real*3` * `real*1` + `real*1`);
              %A *= `real*1` * `real*1` + 1;
            real:
              0x f
              14x `$real`
              2x (`-3..3`.`one 1, 7, 25`f)
              8x (`real` * `real` `one +, -` `real`)
              5x (`real` `one +, -` `real` * `real`)
              4x (`real` * `real` `one +, -` `real` * `real`)
              2x (-(`real` * `real`) `one +, -` `real`)
              2x (`real` `one +, -, *, /` `real`)
              `a=$real``b=$real`(%T) Math.sqrt(%a * %a - %b * %b + `0..9`)
              (`real` + (`real` > 0 ? `real` * `real` : `real`))
              (%T) (`real` * (double) `real` + `real`)
              (%T) ((float) `real` * (float) `real` + `real`)
              Math.`one min, max`(`real`, `real`)
              Math.fma(`real`, `real`, `real` * `real`)
              (%T) Float4.dot(new Float4((float) u, (float) v, 0.3f, (float) f), new Float4((float) `real`, 1.7f, 3, 7))
              %m(`real`, `real`) `member` static %T %m(%T left, %T right) {return left * right;}
            """;

    private Roundings() { }
}
