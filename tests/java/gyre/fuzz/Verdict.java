package gyre.fuzz;

/** How one program fared. */
record Verdict(Kind kind, String detail) {
    enum Kind {
        /** The results are equal. */
        SAME,
        /** Both sides threw the same exception. */
        THREW,
        /** javac itself crashed on the program, or miscompiled it. */
        UNCOMPILABLE,
        /** The outcomes agree, but the compiler warned that it ran a @Parallel loop sequentially. */
        SEQUENTIAL,
        /** The same, in a program whose iterations meet, where that may be the only way to Java's answer. */
        IN_ORDER,
        /** The compiler said, before running anything, that it does not take this Java. */
        REFUSED,
        DIFFERED,
        CRASHED,
        HUNG;

        boolean isFailure() {
            return compareTo(REFUSED) > 0;
        }
    }

    /** What is left without the numbers and places: equal for programs that fail in the same way. */
    String symptom() {
        String words = detail.replaceAll("Results differ.*", "results").replaceAll(" at \\[.*?]", "")
                .replaceAll("\\S*K\\d+\\S*|\\w*\\d\\w*|\\bat\\b", "").replaceAll("[-\\s]+", " ").strip();
        return kind + " " + words.substring(0, Math.min(words.length(), 160));
    }
}
