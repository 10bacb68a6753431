// A service for brokerlab to test: it reads orders, and writes an invoice for each.
// The id travels in a header.
//
//   brokerlab run failover --instances 2 --kills 4 --set application.id=header:order-id \
//     --app 'java -cp "$KAFKA_HOME/libs/*" examples/java/Invoicer.java'
//
// With --commit-first it commits before it has processed, and loses orders when it is killed.

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Invoicer {
    // This stands for the work on one batch.
    static final long DATABASE_MILLIS = 100;

    public static void main(String[] args) throws Exception {
        boolean commitFirst = List.of(args).contains("--commit-first");
        String brokers = System.getenv("BROKERLAB_BROKERS");
        Map<String, Object> consuming = Map.of(
            "bootstrap.servers", brokers,
            "group.id", System.getenv("BROKERLAB_GROUP"),
            // With an id of its own, a restarted instance gets its partitions back at once.
            "group.instance.id", "invoicer-" + System.getenv("BROKERLAB_INSTANCE"),
            "session.timeout.ms", 6000,
            "heartbeat.interval.ms", 500,
            "auto.offset.reset", "earliest",
            "enable.auto.commit", false);
        try (var consumer = new KafkaConsumer<>(consuming, new StringDeserializer(), new StringDeserializer());
             var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", brokers), new StringSerializer(), new StringSerializer())) {
            consumer.subscribe(List.of(System.getenv("BROKERLAB_INPUT")));
            System.out.println("subscribed");
            while (true) {
                ConsumerRecords<String, String> orders = consumer.poll(Duration.ofSeconds(1));
                if (orders.isEmpty()) continue;
                if (commitFirst) commit(consumer);
                invoice(producer, orders);
                if (!commitFirst) commit(consumer);
            }
        }
    }

    // Returns once the broker has acknowledged every invoice. A failure ends the
    // process, since that order must come again and nothing after it may be committed.
    static void invoice(KafkaProducer<String, String> producer, ConsumerRecords<String, String> orders) throws Exception {
        Thread.sleep(DATABASE_MILLIS);
        List<Future<RecordMetadata>> sends = new ArrayList<>();
        for (var order : orders) {
            sends.add(producer.send(new ProducerRecord<>(System.getenv("BROKERLAB_OUTPUT"), null, order.key(), "invoiced", order.headers())));
        }
        producer.flush();
        for (var send : sends) send.get();
    }

    static void commit(KafkaConsumer<String, String> consumer) {
        try {
            consumer.commitSync();
        } catch (KafkaException e) {
            System.out.println("the commit failed, so these orders may come again: " + e);
        }
    }
}
