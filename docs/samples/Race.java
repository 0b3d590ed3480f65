import gyre.Gyre;
import java.util.Arrays;

/** Finds each customer's last order, once with a race for {@code --verify} to report, and once without. */
public class Race {
    static int[] racy(int[] customerOf, int customers) {
        int[] last = new int[customers];
        Gyre.forEach(customerOf.length, order -> last[customerOf[order]] = order);
        return last;
    }

    static int[] mended(int[] customerOf, int customers) {
        int[] last = new int[customers];
        Gyre.forEach(customerOf.length, order -> {
            int customer = customerOf[order];
            last[customer] = Math.max(last[customer], order);
        });
        return last;
    }

    public static void main(String[] args) {
        int[] customerOf = new int[100_000];
        Arrays.setAll(customerOf, order -> order % 3);
        racy(customerOf, 200_000);
        System.out.println("last orders " + Arrays.toString(Arrays.copyOf(mended(customerOf, 200_000), 3)));
    }
}
