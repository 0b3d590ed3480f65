package gyre.fuzz;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import gyre.fuzz.Grammar.Production;
import gyre.fuzz.Scope.Kind;

/** Draws one program from the {@link Grammar}. The seed alone decides which. */
final class Generator {
    private static final Pattern NAME = Pattern.compile("%([a-zA-Z])");
    private static final Pattern COMPUTED_RULE = Pattern.compile("[a-z-]*%[a-zA-Z-]+");
    private static final Pattern RANGE = Pattern.compile("(-?\\d+)\\.\\.(-?\\d+)");
    /** What these rules declare stays in scope after them. */
    private static final Set<String> DECLARING = Set.of("statement", "block", "phase", "phases", "maybe-risk",
            "maybe-return", "apply", "reduction", "nest-kernel", "arithmetic", "sequential", "two-types", "accuracy",
            "extent", "grid-risk", "contraction-maths");
    /** How much of a production's budget a part gets. Any other rule gets one share. */
    private static final Map<String, Integer> SHARES = Map.of("statement", 4, "block", 6, "phase", 8, "phases", 12);

    /** The outer rules do not recur, so their budget need never run out. */
    private static final double STRUCTURE_BUDGET = 1e9;

    private final SplittableRandom random;
    private final Scope scope = new Scope();
    private final Map<String, String> globals = new HashMap<>();
    private int identifiers;

    private Generator(long seed) {
        random = new SplittableRandom(seed);
    }

    static Piece program(long seed) {
        return new Generator(seed).expand("program", STRUCTURE_BUDGET);
    }

    /** Null if no production applies. Once the budget is spent, those that expand no other rule come first. */
    private Piece expand(String rule, double budget) {
        List<Production> candidates = new ArrayList<>(Grammar.productions(rule));
        List<Scope.Entry> before = scope.save();
        while (!candidates.isEmpty()) {
            Production chosen = choose(candidates, budget < 1);
            List<Object> parts = new Expansion((budget - 1) / Math.max(1, shares(chosen))).of(chosen.parts());
            if (parts == null || !DECLARING.contains(rule)) {
                scope.restore(before);
            }
            if (parts != null) {
                return new Piece(rule, parts);
            }
            candidates.remove(chosen);
        }
        return null;
    }

    private Production choose(List<Production> candidates, boolean mustEnd) {
        List<Production> leaves = mustEnd ? candidates.stream().filter(one -> shares(one) == 0).toList() : List.of();
        List<Production> eligible = leaves.isEmpty() ? candidates : leaves;
        int ticket = random.nextInt(Math.max(1, eligible.stream().mapToInt(Production::weight).sum()));
        for (Production production : eligible) {
            ticket -= production.weight();
            if (ticket < 0) {
                return production;
            }
        }
        return eligible.get(0);
    }

    private static int shares(Production production) {
        int shares = 0;
        for (int i = 1; i < production.parts().size(); i += 2) {
            String directive = production.parts().get(i);
            if (Grammar.has(directive) || COMPUTED_RULE.matcher(directive).matches()) {
                shares += SHARES.getOrDefault(directive, 1);
            }
        }
        return shares;
    }

    /** One use of a production. Its methods return null when a variable that it needs is missing. */
    private final class Expansion {
        private final Map<String, String> locals = new HashMap<>();
        private final double share;

        Expansion(double share) {
            this.share = share;
        }

        List<Object> of(List<String> template) {
            List<Object> parts = new ArrayList<>();
            for (int i = 0; i < template.size(); i++) {
                String text = NAME.matcher(template.get(i)).replaceAll(name -> valueOf(name.group(1)));
                if (i % 2 == 0) {
                    scope.follow(text);
                    parts.add(text);
                    continue;
                }
                boolean isMember = text.equals(Piece.MEMBER);
                Object part = isMember ? member(template.subList(i + 1, template.size())) : directive(text);
                if (part == null) {
                    return null;
                }
                parts.add(part);
                if (isMember) {
                    break;
                }
            }
            return parts;
        }

        private Map<String, String> bindings(String name) {
            return Character.isUpperCase(name.charAt(0)) ? globals : locals;
        }

        private String valueOf(String name) {
            return bindings(name).computeIfAbsent(name, letter -> letter + ++identifiers);
        }

        private Piece member(List<String> template) {
            List<Scope.Entry> before = scope.save();
            scope.add(Kind.MEMBER, "", "");
            List<Object> parts = of(template);
            scope.restore(before);
            return parts == null ? null : new Piece(Piece.MEMBER, parts);
        }

        private Object directive(String text) {
            String[] words = text.split(" ");
            switch (words[0]) {
                case "var", "val", "counter" ->
                    scope.add(Kind.valueOf(words[0].toUpperCase(Locale.ROOT)), words[1], words[words.length - 1]);
                case "hide" -> Arrays.stream(words).skip(1).forEach(type -> scope.add(Kind.HIDE, type, ""));
                case "closure" -> scope.add(Kind.CLOSURE, "", "");
                case "observe" -> {
                    return observations();
                }
                default -> {
                    return text.matches("[a-zA-Z]=.*") ? bind(text.substring(0, 1), text.substring(2)) : value(text);
                }
            }
            return "";
        }

        private String bind(String name, String directive) {
            Object value = value(directive);
            if (value == null) {
                return null;
            }
            bindings(name).put(name, value instanceof Piece piece ? piece.text() : value.toString());
            return "";
        }

        private Object value(String text) {
            Matcher range = RANGE.matcher(text);
            if (range.matches()) {
                return random.nextInt(Integer.parseInt(range.group(1)), Integer.parseInt(range.group(2)) + 1);
            }
            if (text.startsWith("one ")) {
                String[] options = text.substring("one ".length()).split(", ");
                return options[random.nextInt(options.length)];
            }
            if ("$=?".indexOf(text.charAt(0)) >= 0) {
                List<String> names = scope.visible(text.substring(1), text.startsWith("="));
                if (names.isEmpty()) {
                    return null;
                }
                // Recent variables are likelier, which makes longer chains of dependence.
                int place = Math.min(random.nextInt(names.size()), random.nextInt(names.size()));
                return text.startsWith("?") ? "" : names.get(place);
            }
            String[] sized = text.split("\\*");
            double budget = sized.length > 1 ? Integer.parseInt(sized[1]) : share * SHARES.getOrDefault(text, 1);
            return expand(sized[0], budget * random.nextDouble(0.6, 1.6));
        }

        private Piece observations() {
            List<Object> parts = new ArrayList<>();
            for (Scope.Entry entry : scope.sinceLastBrace()) {
                if (entry.kind() == Kind.VAR && Grammar.has("see-" + entry.type()) && value("?sum") != null) {
                    globals.put("V", entry.name());
                    parts.add(new Piece("statement", List.of(expand("see-" + entry.type(), 0).text())));
                }
            }
            return new Piece("observe", parts);
        }
    }
}
