import java.io.IOException;
import java.io.OutputStream;
import java.util.Properties;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/** Counts the values of "words" into "counts". Its arguments are the brokers and a folder for its state. */
public class WordCount {
    public static void main(String[] args) throws IOException {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream("words", Consumed.with(Serdes.String(), Serdes.String()))
            .groupBy((key, word) -> word, Grouped.with("by-word", Serdes.String(), Serdes.String()))
            .count(Materialized.as("tally"))
            .toStream()
            .to("counts", Produced.with(Serdes.String(), Serdes.Long()));

        Properties config = new Properties();
        config.put("application.id", "word-count");
        config.put("bootstrap.servers", args[0]);
        config.put("state.dir", args[1]);
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("replication.factor", 3);
        // Transactions stay open long enough for a kill to land in one.
        config.put("commit.interval.ms", 500);
        config.put("producer.linger.ms", 5);
        // Without a cache every word yields its count, so none can be missed or repeated unseen.
        config.put("statestore.cache.max.bytes", 0);
        // The next process takes this one's place at once, and not when its session has run out.
        config.put("main.consumer.group.instance.id", "only");

        KafkaStreams streams = new KafkaStreams(builder.build(), config);
        streams.setUncaughtExceptionHandler(cause -> {
            cause.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.start();

        // It never outlives the test.
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0);
    }
}
