import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs Debezium's embedded engine with the settings given as NAME=VALUE. It prints a line for each record: its topic, its
 * value as JSON with the schema, and its value as JSON without, with tabs between. It ends when its input does.
 */
public class Capture {
    public static void main(String[] settings) throws Exception {
        Properties properties = new Properties();
        for (String setting : settings) {
            String[] sides = setting.split("=", 2);
            properties.setProperty(sides[0], sides[1]);
        }
        JsonConverter typed = converter(true), bare = converter(false);
        Runnable engine = DebeziumEngine.create(Connect.class).using(properties)
            .using((success, message, error) -> {
                System.err.println(message);
                Runtime.getRuntime().halt(1);
            })
            .notifying(event -> {
                SourceRecord record = event.value();
                System.out.println(record.topic() + "\t" + json(typed, record) + "\t" + json(bare, record));
            }).build();
        new Thread(engine).start();
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }

    static JsonConverter converter(boolean withSchemas) {
        JsonConverter converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", withSchemas, "replace.null.with.default", false), false);
        return converter;
    }

    /** A tombstone has no value, which a sink writes as null. */
    static String json(JsonConverter converter, SourceRecord record) {
        byte[] json = converter.fromConnectData(record.topic(), record.valueSchema(), record.value());
        return json == null ? "null" : new String(json, StandardCharsets.UTF_8);
    }
}
