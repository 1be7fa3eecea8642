import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.Variants;

/** Iceberg Java's generic reader and writer, for what Spark lacks. Cells are text, or null. */
public final class GenericRows {
  private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS");
  private static final DateTimeFormatter NANOS = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");

  private GenericRows() {}

  /** Commits one file for each row. */
  public static void append(Table table, List<List<String>> rows) throws IOException {
    AppendFiles append = table.newAppend();
    for (List<String> row : rows) {
      Record record = record(table, row);
      DataWriter<Record> writer = Parquet.writeData(newFile(table))
          .forTable(table)
          .withPartition(partition(table, record))
          .createWriterFunc(GenericParquetWriter::create)
          .build();
      try (writer) {
        writer.write(record);
      }
      append.appendFile(writer.toDataFile());
    }
    append.commit();
  }

  /** Commits one equality delete file for each row, in the row's partition and with the given columns alone. */
  public static void deleteEqual(Table table, List<String> columns, List<List<String>> rows) throws IOException {
    var keys = table.schema().select(columns);
    RowDelta delta = table.newRowDelta();
    for (List<String> row : rows) {
      Record record = record(table, row);
      Record key = GenericRecord.create(keys);
      columns.forEach(name -> key.setField(name, record.getField(name)));
      EqualityDeleteWriter<Record> writer = Parquet.writeDeletes(newFile(table))
          .forTable(table)
          .rowSchema(keys)
          .equalityFieldIds(keys.columns().stream().map(Types.NestedField::fieldId).toList())
          .withPartition(partition(table, record))
          .createWriterFunc(GenericParquetWriter::create)
          .buildEqualityWriter();
      try (writer) {
        writer.write(key);
      }
      delta.addDeletes(writer.toDeleteFile());
    }
    delta.commit();
  }

  private static OutputFile newFile(Table table) {
    return table.io().newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet"));
  }

  private static Record record(Table table, List<String> row) {
    Record record = GenericRecord.create(table.schema());
    for (int i = 0; i < row.size(); i++) {
      record.set(i, row.get(i) == null ? null : parse(table.schema().columns().get(i).type(), row.get(i)));
    }
    return record;
  }

  private static PartitionKey partition(Table table, Record record) {
    var key = new PartitionKey(table.spec(), table.schema());
    key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(record));
    return key;
  }

  public static List<List<String>> read(Table table, List<String> columns, Expression filter) throws IOException {
    List<List<String>> rows = new ArrayList<>();
    try (var records = IcebergGenerics.read(table).select(columns).where(filter).build()) {
      for (Record record : records) {
        rows.add(columns.stream().map(name -> format(table.schema().findType(name), record.getField(name))).toList());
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
    Type type = table.schema().findType(column);
    Object value = type.typeId() == Type.TypeID.TIMESTAMP_NANO ? text : parse(type, text);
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
      case BOOLEAN -> Boolean.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case LONG -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> new BigDecimal(text);
      case DATE -> LocalDate.parse(text);
      case TIMESTAMP, TIMESTAMP_NANO ->
          type.toString().contains("tz") ? OffsetDateTime.parse(text + "Z") : LocalDateTime.parse(text);
      case STRING -> text;
      case BINARY -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
      case VARIANT -> Variant.of(Variants.emptyMetadata(), Variants.of(text));
      case TIME -> LocalTime.parse(text);
      case UUID -> UUID.fromString(text);
      case FIXED -> HexFormat.of().parseHex(text);
      default -> throw new IllegalArgumentException(type.toString());
    };
  }

  private static String format(Type type, Object value) {
    // The reader leaves the value of an identity partition as a count.
    if (type.typeId() == Type.TypeID.TIMESTAMP_NANO && value instanceof Long nanos) {
      value = DateTimeUtil.timestampFromNanos(nanos);
    }
    if (value instanceof LocalTime time) {
      return MICROS.format(time);
    }
    if (value instanceof LocalDateTime || value instanceof OffsetDateTime) {
      return NANOS.format((TemporalAccessor) value);
    }
    if (value instanceof Variant variant) {
      return variant.value().asPrimitive().get().toString();
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    return value == null ? null : value.toString();
  }
}
