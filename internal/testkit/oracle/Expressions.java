import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.math.BigDecimal;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateSafeProjection;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.optimizer.ReplaceExpressions;
import org.apache.spark.sql.catalyst.plans.logical.*;
import org.apache.spark.sql.catalyst.util.*;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.*;
import org.apache.spark.unsafe.types.UTF8String;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Has Spark's parser and analyzer resolve expressions, and evaluates each on every row, with no job and no optimizer.
 * The arguments are a JSON file of requests and the file for the answers. expressions.go describes both.
 */
public class Expressions {
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().master("local[1]")
        .config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false").config("spark.log.level", "ERROR")
        .config("spark.sql.ansi.enabled", "true")
        // Otherwise BETWEEN and nullif need the optimizer.
        .config("spark.sql.alwaysInlineCommonExpr", "true")
        // Otherwise ${name} in an expression's text is replaced before it is parsed.
        .config("spark.sql.variable.substitute", "false")
        .getOrCreate();
    ObjectMapper json = new ObjectMapper();
    json.writeValue(new File(args[1]), list(json.readTree(new File(args[0]))).parallelStream().map(request -> answer(spark, request)).toList());
    System.exit(0);
  }

  static List<JsonNode> list(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false).toList();
  }

  static <T> Seq<T> seq(T only) {
    return CollectionConverters.asScala(List.of(only)).toList();
  }

  static List<Map<String, Object>> answer(SparkSession shared, JsonNode request) {
    SparkSession spark = shared.newSession();
    SparkSession.setActiveSession(spark);
    spark.conf().set("spark.sql.session.timeZone", request.get("Zone").asText());
    StructType columns = StructType.fromDDL(request.get("Columns").asText());
    List<InternalRow> rows = list(request.get("Rows")).stream().map(row -> (InternalRow) decode(row, columns)).toList();
    LogicalPlan table = spark.createDataFrame(List.<org.apache.spark.sql.Row>of(), columns).queryExecution().analyzed();
    return list(request.get("Questions")).stream().map(question -> {
      Expression bound;
      try {
        Expression parsed = spark.sessionState().sqlParser().parseExpression(question.get("Text").asText());
        if (parsed instanceof Alias) {
          return Map.<String, Object>of("Refusal", "a value with an alias is no expression");
        }
        LogicalPlan plan = new Project(seq(new org.apache.spark.sql.catalyst.analysis.UnresolvedAlias(parsed, scala.Option.empty())), table);
        plan = spark.sessionState().analyzer().execute(plan);
        spark.sessionState().analyzer().checkAnalysis(plan);
        Expression resolved = (Expression) ((Project) ReplaceExpressions.apply(plan)).projectList().head();
        bound = BindReferences.bindReference(resolved, org.apache.spark.sql.catalyst.expressions.package$.MODULE$.AttributeSeq(table.output()), false);
      } catch (Throwable e) {
        return Map.<String, Object>of("Refusal", String.valueOf(e.getMessage()));
      }
      return evaluate(bound, rows, question.get("Skip"), request.get("Compile").asBoolean());
    }).toList();
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> evaluate(Expression bound, List<InternalRow> rows, JsonNode skip, boolean compile) {
    Set<Integer> skipped = new HashSet<>();
    skip.forEach(row -> skipped.add(row.asInt()));
    List<Expression> parts = new ArrayList<>();
    collect(bound, parts);
    boolean constantFails = parts.stream().anyMatch(part -> part.foldable() && attempt(part, null) instanceof Throwable);
    // A query runs generated code. For these, the interpreter evaluates the arguments in another order, and so meets other errors.
    compile |= parts.stream().anyMatch(part -> part instanceof TruncInstant trunc && !trunc.format().foldable())
        || parts.stream().anyMatch(part -> part instanceof Concat || part instanceof ConcatWs
            || part instanceof UTCTimestamp && part.children().last().foldable() || part instanceof StaticInvoke && part.children().size() > 1)
        && IntStream.range(0, rows.size()).anyMatch(i -> !skipped.contains(i) && attempt(bound, rows.get(i)) instanceof Throwable);
    scala.Function1<InternalRow, InternalRow> compiled = null;
    try {
      compiled = compile && !constantFails ? (scala.Function1<InternalRow, InternalRow>) GenerateSafeProjection.generate(seq(bound)) : null;
    } catch (Throwable e) {
      // A constant pattern that is wrong fails here, and so it does on each row when interpreted.
    }
    List<Object> results = new ArrayList<>();
    for (InternalRow row : rows) {
      if (skipped.contains(results.size())) {
        results.add(Map.of("Excuse", "too large"));
        continue;
      }
      Map<String, Object> result = new HashMap<>();
      try {
        result.put("Value", encode(compiled == null ? bound.eval(row) : compiled.apply(row).get(0, bound.dataType()), bound.dataType()));
      } catch (Throwable e) {
        result.put("Error", e instanceof SparkThrowable s && s.getCondition() != null ? s.getCondition() : e.toString());
      }
      parts.stream().map(part -> excuse(part, row)).filter(Objects::nonNull).findFirst().ifPresent(why -> result.put("Excuse", why));
      results.add(result);
    }
    return Map.of("Type", bound.dataType().json(), "ConstantFails", constantFails, "Rows", results);
  }

  static void collect(Expression e, List<Expression> parts) {
    parts.add(e);
    CollectionConverters.asJava(e.children()).forEach(child -> collect(child, parts));
  }

  static Object attempt(Expression e, InternalRow row) {
    try {
      return e.eval(row);
    } catch (Throwable failure) {
      return failure;
    }
  }

  static final Pattern TIME_ALONE = Pattern.compile("[\\x00-\\x20]*(T\\d|\\d\\d?:).*", Pattern.DOTALL);

  /** Names the documented difference that a part of an expression meets on a row, if it meets one. */
  static String excuse(Expression part, InternalRow row) {
    if (part instanceof Cast cast) {
      DataType from = cast.child().dataType(), to = cast.dataType();
      if (to instanceof StringType && from instanceof BinaryType && attempt(cast, row) instanceof UTF8String s && !s.isValid()) {
        return "bytes that are not UTF-8";
      }
      if (to instanceof TimestampType && from instanceof StringType && attempt(cast.child(), row) instanceof UTF8String s && TIME_ALONE.matcher(s.toString()).matches()) {
        return "a time with no date";
      }
      if (to instanceof DecimalType && from instanceof TimestampType && attempt(cast.child(), row) instanceof Long micros) {
        return hasOldSpelling(micros / 1e6) ? OLD_SPELLING : null;
      }
    }
    boolean spells = part instanceof Round || part instanceof Cast cast && !cast.child().dataType().equals(cast.dataType()) && spellsFloats(cast.dataType());
    if (spells || part instanceof Invoke) { // to_json is an Invoke.
      Expression input = spells ? part.children().head() : part.children().last();
      return hasOldSpelling(attempt(input, row)) ? OLD_SPELLING : null;
    }
    if (part instanceof UnaryMinus || part instanceof Abs || part instanceof Cast && part.dataType() instanceof TimestampType) {
      return attempt(part.children().head(), row) instanceof Decimal d && d.toJavaBigDecimal().stripTrailingZeros().precision() > 34 ? "a decimal that Spark rounds to 34 digits" : null;
    }
    if (part instanceof GetArrayItem item && !item.nullable() && attempt(item.ordinal(), row) == null) {
      return "a null index into an array that can't be null";
    }
    if (part instanceof RegExpReplace || part instanceof StringSplit) {
      if (attempt(part.children().apply(0), row) instanceof UTF8String s && attempt(part.children().apply(1), row) instanceof UTF8String regex) {
        return splitsACharacter(s.toString(), regex.toString()) && (regex.numBytes() > 0 || part instanceof RegExpReplace) ? "an empty match inside a character" : null;
      }
    }
    return null;
  }

  static boolean spellsFloats(DataType to) {
    return to instanceof StringType || to instanceof DecimalType || to instanceof ArrayType array && spellsFloats(array.elementType());
  }

  static final String OLD_SPELLING = "an old Java's spelling of a float";

  /** Before version 19, Java spells some floats with more digits than they need. Jackson has the newer way. */
  static boolean hasOldSpelling(Object value) {
    if (value instanceof GenericArrayData array) {
      return Arrays.stream(array.array()).anyMatch(Expressions::hasOldSpelling);
    } else if (value instanceof MapData map) {
      return hasOldSpelling(map.valueArray());
    } else if (value instanceof Float f) {
      return !f.toString().equals(NumberOutput.toString(f, true)) || hasOldSpelling(f.doubleValue());
    }
    return value instanceof Double d && !d.toString().equals(NumberOutput.toString(d, true));
  }

  static boolean splitsACharacter(String text, String regex) {
    try {
      for (Matcher m = Pattern.compile(regex).matcher(text); m.find(); ) {
        if (m.start() < text.length() && Character.isLowSurrogate(text.charAt(m.start()))) {
          return true;
        }
      }
    } catch (IllegalArgumentException malformed) {
      // The row has that error.
    }
    return false;
  }

  static Object decode(JsonNode node, DataType type) {
    if (node.isNull()) {
      return null;
    } else if (type instanceof StructType struct) {
      return new GenericInternalRow(IntStream.range(0, node.size()).mapToObj(i -> decode(node.get(i), struct.fields()[i].dataType())).toArray());
    } else if (type instanceof ArrayType array) {
      return entries(node, 0, array.elementType());
    } else if (type instanceof MapType map) {
      return new ArrayBasedMapData(entries(node, 0, map.keyType()), entries(node, 1, map.valueType()));
    }
    String text = node.asText();
    return switch (type.typeName()) {
      case "string" -> UTF8String.fromString(text);
      case "binary" -> HexFormat.of().parseHex(text);
      case "boolean" -> (Object) Boolean.valueOf(text);
      case "byte" -> (Object) Byte.valueOf(text);
      case "short" -> (Object) Short.valueOf(text);
      case "integer", "date" -> (Object) Integer.valueOf(text);
      case "long", "timestamp", "timestamp_ntz" -> (Object) Long.valueOf(text);
      case "float" -> (Object) Float.valueOf(text);
      case "double" -> (Object) Double.valueOf(text);
      default -> Decimal.apply(new BigDecimal(text), ((DecimalType) type).precision(), ((DecimalType) type).scale());
    };
  }

  static ArrayData entries(JsonNode node, int part, DataType type) {
    return new GenericArrayData(list(node).stream().map(entry -> decode(entry.get(part), type)).toArray());
  }

  static Object encode(Object value, DataType type) {
    if (value instanceof InternalRow row) {
      StructField[] fields = ((StructType) type).fields();
      return IntStream.range(0, fields.length).mapToObj(i -> encode(row.get(i, fields[i].dataType()), fields[i].dataType())).toList();
    } else if (value instanceof ArrayData array) {
      DataType element = ((ArrayType) type).elementType();
      return IntStream.range(0, array.numElements()).mapToObj(i -> Arrays.asList(entry(array, i, element))).toList();
    } else if (value instanceof MapData map) {
      MapType t = (MapType) type;
      return IntStream.range(0, map.numElements()).mapToObj(i -> Arrays.asList(entry(map.keyArray(), i, t.keyType()), entry(map.valueArray(), i, t.valueType()))).toList();
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Decimal decimal) {
      return decimal.toJavaBigDecimal().setScale(((DecimalType) type).scale()).toPlainString();
    } else if (value instanceof Float f) {
      return NumberOutput.toString(f, true);
    } else if (value instanceof Double d) {
      return NumberOutput.toString(d, true);
    }
    return value == null ? null : value.toString();
  }

  static Object entry(ArrayData array, int i, DataType type) {
    return array.isNullAt(i) ? null : encode(array.get(i, type), type);
  }
}
