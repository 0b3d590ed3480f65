package gyre.fuzz;

/** The {@link Grammar} of serial code whose loops are scans, reductions or free, or just fail to be. */
final class Scans {
    /** `s` and `t` run through the loops, and `used` counts. Some arrays are too short, and some indices bad. */
    static final String RULES = """
            scans:
              `T=one int, int, int, long` public Call apply(Data d) {
                  int n = `one 0, 1, 5, 37, 37, 64, 259, 259, 1031, 1031, 5003, 70001`; %T[] x = new %T[n + 2];
                  int[] small = d.ints(n + 2, -3, 9); int[] wide = d.edgyInts(n + 2);
                  Arrays.setAll(x, p -> `one small[p], wide[p], wide[p] * (%T) wide[p / 2]`);
                  return call(Self::kernel, x, d.%Ts(n + `one 2, 2, 2, 2, 2, 2, 0`), new %T[`one 2 * n + 4, 2 * n + 4,
                  2 * n + 4, n / 3`], small, d.%Ts(8), n)`again`;}
                  static void kernel(%T[] x, %T[] y, %T[] out, int[] small, %T[] r, int n) {
                  %T s = `one 0, 1, -7, r[0]`; %T t = `one 0, 5, r[1]`; int used = `one 0, 0, 1, n`;
                  `scan-loops` r[2] = s; r[3] = t; r[4] = used;}
            scan-loops:
              8x `scan-loop`
              2x `scan-loop` r[5] += s; `scan-loop`
              for (int step = 0; step < `one 2, n % 3`; step++) {`scan-loop` used = 0; x[step] = s;}
              if (r[6] % 3 != 0) {`scan-loop`} else {s = 9;}
              `scan-loop` for (@Parallel int j = 0; j < n; j++) {x[j] += y[j] + s;}
            scan-loop:
              6x for (int i = `one 1, 1, 2, 4, n / 2 + 1`; i <= n; i++) {`D=one - 1` `scan-body`}
              2x for (int i = n - `0..2`; i > 0; i--) {`D=one + 1` `scan-body`}
              for (int i = 1; i < small[0] + n - 8; i++) {`D=one - 1` `scan-body`}
              for (int i = 2; i < n; i += 2) {`D=one - 2` `scan-body`}
              for (int j = -9; j < n - 9; j++) {int i = j + 10; `D=one - 1` `scan-body`}
            scan-body:
              3x `V=one s` `scan-step` `scan-use`
              `V=one s` `scan-use` `scan-step` `scan-step`
              2x `V=one s` `scan-step` `scan-use` `V=one t` `scan-step` `scan-use`
              `V=one s` `scan-step`
              `V=one s` `scan-use`
              3x `V=one v` %T v = y[i `one %D, %D, %D, %D, - 1, + 1`]; `scan-step` y[i] = v; `one ;, ;, out[i] = v;`
              y[i] `one +=, ^=, *=` y[i %D];
              2x `V=one v` %T v = `scan-first` ? x[i] : y[i %D]; `scan-step` y[i] = v;
              `V=one v` %T v = !(`scan-first`) ? y[i %D] : s; `scan-step` y[i] = v;
              2x if (`scan-first`) {`one y[i] = 3;, y[1] = x[i];, ;, s++;, y[4] += 2;`} else {
                  `one y[i] += y[i %D];, y[i] = s += x[i];, y[i] = y[1];`}
              3x `scan-update` `one ;, ;, ;, y[i] = x[i];, y[i] = out[0];` `one ;, ;, s++;`
              if (`scan-test`) {`scan-update`} else {`scan-update`}
              3x `scan-append` `one ;, ;, s += x[i];, y[i] = used;`
            scan-first:
              `one i == 1, i == 1, i <= 1, i < 2, 1 >= i, i == 2, i < 3, i == n, i >= n, i == n - 1, i > n - 2, i != 1`
            scan-update:
              3x out[`one 0, 1, small[i] & 3, small[i] + 3, small[i] + 2, i / 4, i % 3`] `one +=, +=, -=, |=, ^=` x[i];
              {int %k = small[i] & 1; if (x[i] > out[%k]) {out[%k] = x[i];}}
              for (int %k = 0; %k < `one 2, n % 5`; %k++) {out[%k] += x[i] * %k;}
            scan-step:
              -
              6x %V `one +=, +=, -=, *=, ^=, |=, &=` `scan-term`;
              2x %V = Math.`one min, max`(%V, `scan-term`);
              {%T %x = `scan-term`; if (%x `one >, <, >=, <=` %V) {%V = %x;}}
              %V = `one %V * 31 +, 3 -, -%V +, (%V << 2) ^` `scan-term`;
              3x if (`scan-test`) {`scan-step`} else {`scan-step`}
              if (`scan-test`) {%V = `one 0, x[i]`;} `scan-step`
              for (int %k = 0; %k < `one 2, (small[i] & 3)`; %k++) {`scan-step`}
            scan-term:
              6x x[i]
              2x `one small[i], i, 1, (x[i] | 1), x[i - 1], y[i]`
              `one s, t, x[small[i] + 3], 100 / (small[i] - 8), out[i]`
            scan-test:
              5x `one small[i] > 0, small[i] == 8, x[i] != x[i - 1], i % 100 == 0`
              `one s > 0, used < 9`
            scan-use:
              5x y[i] = %V;
              `one y[i] +=, x[i] =, out[i] =, out[n - i] =, y[i - 1] =` %V;
              if (%V > 3) {y[i] = `one i, x[(int) %V & 1], 7 / (%V - 9), x[(int) (%V % 40)]`;}
              y[i] = x[i] * 3;
              out[small[i] + 3] = %V;
            scan-append:
              4x if (`scan-test`) {out[`one used++, used++, ++used, used++ + 2, --used, n + used--`] = x[i];}
              if (`scan-test`) {out[used++] = x[i]; out[`one used++, used`] = i;}
              if (`scan-test`) {out[used++] = 1;} else {`one out[used++] = 2;, used += 2;, used--;, out[used] = 3;`}
              out[used] = x[i]; if (`scan-test`) {used++;}
              if (`scan-test`) {`one x, y`[used++] = x[i];}
            """;

    private Scans() { }
}
