import java.io.IOException;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Type;

/** Iceberg Java's generic reader and writer, for the types that Spark lacks. Cells are text, or null. */
public final class GenericRows {
  private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS");

  private GenericRows() {}

  /** Commits one file for each row. */
  public static void append(Table table, List<List<String>> rows) throws IOException {
    var schema = table.schema();
    var writers = new GenericAppenderFactory(schema, table.spec()).setAll(table.properties());
    var files = OutputFileFactory.builderFor(table, 0, 0).build();
    AppendFiles append = table.newAppend();
    for (List<String> row : rows) {
      Record record = GenericRecord.create(schema);
      for (int i = 0; i < row.size(); i++) {
        record.set(i, row.get(i) == null ? null : parse(schema.columns().get(i).type(), row.get(i)));
      }
      var key = new PartitionKey(table.spec(), schema);
      key.partition(new InternalRecordWrapper(schema.asStruct()).wrap(record));
      var file = table.spec().isPartitioned() ? files.newOutputFile(key) : files.newOutputFile();
      var writer = writers.newDataWriter(file, FileFormat.PARQUET, key);
      try (writer) {
        writer.write(record);
      }
      append.appendFile(writer.toDataFile());
    }
    append.commit();
  }

  public static List<List<String>> read(Table table, List<String> columns, Expression filter) throws IOException {
    List<List<String>> rows = new ArrayList<>();
    try (var records = IcebergGenerics.read(table).select(columns).where(filter).build()) {
      for (Record record : records) {
        rows.add(columns.stream().map(name -> format(record.getField(name))).toList());
      }
    }
    return rows;
  }

  public static int countFiles(Table table, Expression filter) throws IOException {
    int count = 0;
    try (var tasks = table.newScan().filter(filter).planFiles()) {
      for (var task : tasks) {
        count++;
      }
    }
    return count;
  }

  public static Expression predicate(Table table, String column, String op, String text) {
    if (op.equals("is null")) {
      return Expressions.isNull(column);
    }
    Object value = parse(table.schema().findType(column), text);
    if (value instanceof LocalTime time) {
      value = time.getLong(ChronoField.MICRO_OF_DAY);
    }
    return switch (op) {
      case "=" -> Expressions.equal(column, value);
      // Java's expressions put null below every value, so engines add this test as well.
      case "<" -> Expressions.and(Expressions.notNull(column), Expressions.lessThan(column, value));
      case ">=" -> Expressions.greaterThanOrEqual(column, value);
      default -> throw new IllegalArgumentException(op);
    };
  }

  private static Object parse(Type type, String text) {
    return switch (type.typeId()) {
      case LONG -> Long.valueOf(text);
      case TIME -> LocalTime.parse(text);
      case UUID -> UUID.fromString(text);
      case FIXED -> HexFormat.of().parseHex(text);
      default -> throw new IllegalArgumentException(type.toString());
    };
  }

  private static String format(Object value) {
    if (value instanceof LocalTime time) {
      return MICROS.format(time);
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    return value == null ? null : value.toString();
  }
}
