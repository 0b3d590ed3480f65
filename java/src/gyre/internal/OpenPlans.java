package gyre.internal;

/**
 * Asks for a collection when plans pile up unclosed. The collector sees only their small Java halves, so with a large
 * heap it would let dropped ones fill the machine.
 */
final class OpenPlans {
    private static final int LEAST_GROWTH = 2048;

    private static int open;
    private static int sinceCollection;

    private OpenPlans() { }

    static void add() {
        if (collectionIsDue()) {
            System.gc();
        }
    }

    /** A plan's owner has closed it, so it needs no collection. */
    static synchronized void excuse() {
        sinceCollection = Math.max(0, sinceCollection - 1);
    }

    /** A plan has been freed, by its owner or after a collection. */
    static synchronized void remove() {
        open--;
    }

    /** A program that keeps its plans is collected only each time that their number has doubled. */
    private static synchronized boolean collectionIsDue() {
        int survivors = open++ - sinceCollection;
        boolean isDue = ++sinceCollection > Math.max(LEAST_GROWTH, survivors);
        if (isDue) {
            sinceCollection = 0;
        }
        return isDue;
    }
}
