package gyre.fuzz;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The rules that programs are drawn from. A rule is a line `name:` followed by its productions, each indented by two
 * spaces, with deeper lines continuing one. A production is Java, after an optional weight such as `3x`, and may hold:
 *
 * <pre>
 * `rule`  `rule*20`   an expansion of that rule, with a share of the budget or a budget of its own
 * `3..9`  `one a, b`  a number in that range; one of those texts
 * `$int`  `=int`      a variable in scope of that type; one that may be assigned
 * `a=...`  %a         binds any of the above to a name; its use. An unbound name is a fresh identifier.
 *                     Small letters hold in this production, capitals for the rest of the program
 * `var int %a`        puts a variable in scope, up to the closing brace. A `val` is final, a `counter` is read-only
 * `?risk`             demands a variable of that type, and prints nothing. Labels and permissions are variables too
 * `hide a b`          takes these types out of scope; `closure` takes out all but the final variables
 * `observe`           expands `see-TYPE` for each variable since the last brace, with its name as %V
 * `member`            what follows is a method of the class
 * </pre>
 *
 * A production is passed over when a variable that it needs is missing. If the first production of a rule is plain
 * text, or `-` for none, the shrinker may put it in place of any other.
 */
final class Grammar {
    private static final Pattern WEIGHT = Pattern.compile("(\\d+)x (.*)");
    private static final Map<String, List<Production>> RULES = parse(String.join("",
            Expressions.NUMBERS, Expressions.OBJECTS, Statements.RULES, Programs.LOOPS, Programs.GROUPS,
            NarrowProducts.RULES,
            GroupIdioms.RULES,
            Nests.TILED, Nests.SWEEPS, Nests.STREAMS, Nests.BLOCKS, Nests.GRAPHS, Nests.RANGES, Meetings.NESTS,
            Meetings.TOTALS, Meetings.SCRATCH, Meetings.UPDATES, Meetings.IDIOMS, Gathers.RULES, RowSums.RULES,
            Contractions.RULES, Filters.RULES, Scans.RULES, Steps.RULES, Stencils.RULES, Roundings.RULES,
            Products.RULES, Relaxations.RULES, Chains.RULES, Pipelines.RULES, Crowds.RULES, Rounds.RULES));

    /** Text and directives alternate in `parts`, beginning with text. */
    record Production(int weight, List<String> parts) {
    }

    private Grammar() { }

    static boolean has(String rule) {
        return RULES.containsKey(rule);
    }

    static List<Production> productions(String rule) {
        return Objects.requireNonNull(RULES.get(rule), rule);
    }

    static Optional<String> simplest(String rule) {
        return Optional.ofNullable(RULES.get(rule)).map(all -> all.get(0).parts).filter(parts -> parts.size() == 1)
                .map(parts -> parts.get(0));
    }

    private static Map<String, List<Production>> parse(String text) {
        Map<String, List<Production>> rules = new HashMap<>();
        List<Production> current = null;
        for (String line : text.replaceAll("\n {3,}", " ").split("\n+")) {
            if (!line.startsWith(" ")) {
                current = new ArrayList<>();
                if (rules.put(line.replace(":", ""), current) != null) {
                    throw new IllegalStateException("The grammar has two rules " + line);
                }
                continue;
            }
            Matcher weighted = WEIGHT.matcher(line.strip());
            String code = weighted.matches() ? weighted.group(2) : line.strip();
            current.add(new Production(weighted.matches() ? Integer.parseInt(weighted.group(1)) : 1,
                    List.of((code.equals("-") ? "" : code).split("`", -1))));
        }
        return rules;
    }
}
