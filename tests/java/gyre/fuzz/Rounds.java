package gyre.fuzz;

/** The {@link Grammar} of parallel loops whose iterations each go over their own row or column in several rounds. */
final class Rounds {
    /** `own` gives the index of place i in line j. Several places may be one element, and an array may be too short. */
    static final String RULES = """
            rounds:
              `T=one int, int, long, short` public Call apply(Data d) {
                  int m = `one 2, 7, 19, 40, 67`, n = `one 1, 3, 17, 35`, rounds = `one 0, 1, 2, 5, 9`;
                  int size = (m + 12) * (n + 1) - `one 0, 0, 0, 0, 0, 0, 10 * n`;
                  return call(Self::kernel, d.%Ts(size), d.%Ts(size), d.%Ts(size), d.ints(size), m, n, rounds);}
                  static void kernel(%T[] a, %T[] b, %T[] q, int[] r, int m, int n, int rounds) {
                      int from = `one 0, 1, m % 3`; `round-nest`}
            round-nest:
              `round-layout` for (@Parallel int j = 1; j <= n; j++) {int t = j; `round-loop` r[j] += t;}
              `round-layout` for (@Parallel int j = 1; j <= n; j++) {int t = 0;
                  `one a, b`[own(from, j, m, n)] ^= 5; if (`one j % 3 > 0, m > 7`) {`round-loop`} `round-loop`
                  r[j] = t + (int) a[own(1, j, m, n)];}
            round-layout:
              3x `member` static int own(int i, int j, int m, int n) {return i * (n + 1) + j;}
              2x `member` static int own(int i, int j, int m, int n) {return j * (m + 12) + i;}
              `member` static int own(int i, int j, int m, int n) {return (m + 11 - i) * (n + 1) + j;}
              `member` static int own(int i, int j, int m, int n) {return i * (m % 2 * (n + 1)) + j;}
              `member` static int own(int i, int j, int m, int n) {return i / 2 * (n + 1) + j;}
            round-loop:
              3x for (int k = `one 0, 0, from`; k < rounds; k++) {
                  int s = 1; `round-step` `round-write` `round-step` t += s;}
              for (int k = rounds - 1; k >= 0; k--) {int s = t; `round-step` `round-write` `round-step` t ^= s;}
            round-write:
              for (`round-range`) {a[own(i, j, m, n)] `one -=, +=, =` (%T) (s * `round-term`);}
            round-step:
              2x -
              4x for (`round-range`) {s = s * 3 + (int) (a[own(i, j, m, n)] * `round-term`);}
              2x `round-write`
              for (`round-range`) {b[own(i, j, m, n)] += a[own(i, j, m, n)] ^ s;}
              for (`round-range`) {%T x = a[own(i, j, m, n)];
                  a[own(i, j, m, n)] = (%T) (a[own(i + 1, j, m, n)] - s); a[own(i + 1, j, m, n)] = x;}
              for (`round-range`) {if (q[i] > 0) {a[own(i, j, m, n)] ^= s;}}
              a[own(`round-place`, j, m, n)] += s;
              s += (int) a[own(`round-place`, j, m, n)];
              r[k * (n + 1) + j] = s;
            round-range:
              4x int i = 0; i < m; i++
              2x int i = `one k, k + 1, from, k + from`; i < m; i++
              int i = 0; i `one <, <=` k; i++
              int i = `one 0, m / 2`; i < `one m / 2, m + 1, m - k, m + k`; i++
              int i = `one k, 0`; i < m; i += 2
              int i = m - 1; i >= `one 0, k`; i--
            round-place:
              `one 0, k, k + 1, m - 1, m, m + k, (s & 1)`
            round-term:
              3x `one q[i * (n + 1) + k], q[i], (k + 2)`
              a[own(i, 0, m, n)]
              a[own(k, j, m, n)]
              b[own(i, j, m, n)]
            """;

    private Rounds() { }
}
