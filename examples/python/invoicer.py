"""A service for brokerlab to test: it reads orders, and writes an invoice for each.

    pip install confluent-kafka
    brokerlab run failover --app 'python3 examples/python/invoicer.py' --instances 2 --kills 4

With --no-wait it commits without waiting for the broker to acknowledge the
invoices, and loses those that are still in its buffer when it is killed.
"""

import json
import os
import signal
import sys

from confluent_kafka import Consumer, KafkaException, Producer

waits = "--no-wait" not in sys.argv
brokers = {"bootstrap.servers": os.environ["BROKERLAB_BROKERS"]}
producer = Producer({**brokers, "enable.idempotence": True, "linger.ms": 500})
consumer = Consumer({
    **brokers,
    "group.id": os.environ["BROKERLAB_GROUP"],
    # With an id of its own, a restarted instance gets its partitions back at once.
    "group.instance.id": "invoicer-" + os.environ["BROKERLAB_INSTANCE"],
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 500,
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
})


def log(*words):
    print(*words, flush=True)


def delivered(error, _invoice):
    # An order whose invoice failed must come again, so nothing after it may be committed.
    if error:
        sys.exit(f"an invoice failed: {error}")


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
consumer.subscribe(
    [os.environ["BROKERLAB_INPUT"]],
    on_assign=lambda _, partitions: log("assigned", [p.partition for p in partitions]),
)
while True:
    orders = [m for m in consumer.consume(500, timeout=0.02) if not m.error()]
    for order in orders:
        invoice = {"id": json.loads(order.value())["id"], "status": "invoiced"}
        producer.produce(os.environ["BROKERLAB_OUTPUT"], json.dumps(invoice), order.key(), on_delivery=delivered)
    if waits:
        producer.flush()
    else:
        producer.poll(0)
    try:
        if orders:
            consumer.commit(asynchronous=False)
    except KafkaException as error:
        log("the commit failed, so these orders may come again:", error)
