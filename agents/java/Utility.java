import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/** What outcomes are worth, from the issues and the utility in a start message. */
final class Utility {
    record Rated(JsonArray outcome, double utility) {}

    private static final int MOST_LISTED = 5000;
    private static final int POINTS = 21;

    private final JsonObject spec;
    /** For each issue, the values that are tried: all of a discrete issue's, and points of a range. */
    private final List<List<JsonElement>> axes = new ArrayList<>();

    Utility(JsonArray issues, JsonObject spec) {
        this.spec = spec;
        issues.forEach(issue -> axes.add(axis(issue.getAsJsonObject())));
    }

    double of(JsonArray outcome) {
        double total = is(spec, "additive") ? additive(outcome) : nonlinear(outcome);
        return spec.get("cap").isJsonNull() ? total : Math.min(total, number(spec, "cap"));
    }

    /** Every outcome of a small space. Of a large one, those on the way up from random starts. */
    List<Rated> bestFirst(Random random) {
        List<Rated> found = new ArrayList<>();
        double size = axes.stream().mapToDouble(List::size).reduce(1, (a, b) -> a * b);
        while (found.size() < Math.min(size, MOST_LISTED)) {
            JsonArray outcome = new JsonArray();
            int rest = found.size();
            for (List<JsonElement> axis : axes) {
                outcome.add(axis.get(size > MOST_LISTED ? random.nextInt(axis.size()) : rest % axis.size()));
                rest /= axis.size();
            }
            Rated start = new Rated(outcome, of(outcome));
            found.add(start);
            if (size > MOST_LISTED) {
                climb(start, found);
            }
        }
        found.sort(Comparator.comparingDouble(Rated::utility).reversed());
        return found;
    }

    private void climb(Rated best, List<Rated> found) {
        for (int issue = 0; issue < axes.size(); issue++) {
            for (JsonElement value : axes.get(issue)) {
                JsonArray outcome = best.outcome().deepCopy();
                outcome.set(issue, value);
                Rated tried = new Rated(outcome, of(outcome));
                found.add(tried);
                best = tried.utility() > best.utility() ? tried : best;
            }
        }
    }

    private double additive(JsonArray outcome) {
        double total = number(spec, "offset");
        for (int issue = 0; issue < axes.size(); issue++) {
            JsonObject term = spec.getAsJsonArray("terms").get(issue).getAsJsonObject();
            JsonElement value = outcome.get(issue);
            double score = is(term, "table")
                    ? term.getAsJsonArray("scores").get(axes.get(issue).indexOf(value)).getAsDouble()
                    : interpolate(term.getAsJsonArray("points"), value.getAsDouble());
            total += number(term, "weight") * score;
        }
        return total;
    }

    private double nonlinear(JsonArray outcome) {
        double total = 0;
        for (JsonElement element : spec.getAsJsonArray("boxes")) {
            JsonObject box = element.getAsJsonObject();
            boolean holds = true;
            for (JsonElement bound : box.getAsJsonArray("bounds")) {
                JsonObject range = bound.getAsJsonObject();
                double value = outcome.get(range.get("issue").getAsInt()).getAsDouble();
                holds &= number(range, "low") <= value && value <= number(range, "high");
            }
            total += holds == box.get("inside").getAsBoolean() ? number(box, "utility") : 0;
        }
        return total / number(spec, "divisor");
    }

    private static double interpolate(JsonArray points, double value) {
        double x0 = Double.NaN;
        double y0 = Double.NaN;
        for (JsonElement point : points) {
            double x = point.getAsJsonArray().get(0).getAsDouble();
            double y = point.getAsJsonArray().get(1).getAsDouble();
            if (value <= x) {
                return Double.isNaN(x0) ? y : y0 + (y - y0) * (value - x0) / (x - x0);
            }
            x0 = x;
            y0 = y;
        }
        return y0;
    }

    private static List<JsonElement> axis(JsonObject issue) {
        if (is(issue, "discrete")) {
            return issue.getAsJsonArray("values").asList();
        }
        double low = number(issue, "low");
        double high = number(issue, "high");
        boolean whole = is(issue, "integer");
        int count = whole ? (int) Math.min(POINTS, high - low + 1) : POINTS;
        List<JsonElement> values = new ArrayList<>();
        for (int point = 0; point < count; point++) {
            double value = Math.min(high, low + (high - low) * point / Math.max(1, count - 1));
            values.add(whole ? new JsonPrimitive(Math.round(value)) : new JsonPrimitive(value));
        }
        return values;
    }

    private static boolean is(JsonObject object, String type) {
        return object.get("type").getAsString().equals(type);
    }

    private static double number(JsonObject object, String field) {
        return object.get(field).getAsDouble();
    }
}
