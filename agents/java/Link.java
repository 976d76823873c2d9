import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import org.fusesource.hawtbuf.Buffer;
import org.fusesource.hawtbuf.UTF8Buffer;
import org.fusesource.mqtt.client.Callback;
import org.fusesource.mqtt.client.CallbackConnection;
import org.fusesource.mqtt.client.Listener;
import org.fusesource.mqtt.client.MQTT;
import org.fusesource.mqtt.client.MQTTException;
import org.fusesource.mqtt.client.QoS;
import org.fusesource.mqtt.client.Topic;

/** The connection to the broker, set up from the NEGOBUS_* variables. */
final class Link {
    private final String broker = setting("BROKER", "mqtt://127.0.0.1:1883");
    private final String root = setting("TOPIC_ROOT", "negobus");
    private final String name = setting("NAME", setting("USERNAME", "java"));
    private final String mine = root + "/v1/agent/" + name;
    private final JsonArray hello = new JsonArray();
    private final Seats seats;

    Link(JsonObject hello, Seats seats) {
        this.hello.add(hello);
        this.seats = seats;
    }

    /** Serves until the process is stopped, or the login or the broker's certificate proves wrong. */
    void run() throws Exception {
        MQTT client = client();
        String reported = null;
        while (true) {
            Throwable failure = session(client.callbackConnection()).get();
            String problem = "no connection to " + broker + ": " + failure.getMessage();
            if (!problem.equals(reported)) {
                System.err.println(reported = problem);
            }
            if (failure instanceof MQTTException || failure instanceof SSLException && Tls.distrusted(failure)) {
                System.exit(2);
            }
            Thread.sleep(250);
        }
    }

    private MQTT client() throws Exception {
        URI url = new URI(broker);
        boolean tls = url.getScheme().equals("mqtts");
        int port = url.getPort() >= 0 ? url.getPort() : tls ? 8883 : 1883;
        MQTT client = new MQTT();
        client.setHost((tls ? "tls://" : "tcp://") + url.getHost() + ":" + port);
        client.setVersion("3.1.1");
        client.setClientId(root + ":v1:agent:" + name);
        client.setWillTopic(mine + "/hello");
        client.setWillMessage("");
        client.setWillQos(QoS.AT_LEAST_ONCE);
        client.setWillRetain(true);
        client.setKeepAlive((short) 60);
        // Each connection must subscribe and then say hello, so run() makes the next one, not the library.
        client.setConnectAttemptsMax(1);
        client.setReconnectAttemptsMax(0);
        if (setting("USERNAME", null) != null) {
            client.setUserName(setting("USERNAME", null));
            client.setPassword(setting("PASSWORD", ""));
        }
        if (tls) {
            client.setSslContext(Tls.context(setting("CA_FILE", null)));
        }
        return client;
    }

    /** Completes with the reason when the connection is lost, or cannot be made. */
    private CompletableFuture<Throwable> session(CallbackConnection connection) {
        CompletableFuture<Throwable> lost = new CompletableFuture<>();
        connection.listener(new Listener() {
            public void onConnected() {}

            public void onDisconnected() {
                lost.complete(new IOException("disconnected"));
            }

            public void onFailure(Throwable failure) {
                lost.complete(failure);
            }

            public void onPublish(UTF8Buffer topic, Buffer payload, Runnable acknowledge) {
                acknowledge.run();
                JsonArray answers = answers(new String(payload.toByteArray(), UTF_8));
                if (!answers.isEmpty()) {
                    String referee = topic.toString().split("/")[3];
                    publish(connection, mine + "/referee/" + referee, answers, false);
                }
            }
        });
        Topic[] inbox = {new Topic(root + "/v1/referee/+/agent/" + name, QoS.AT_LEAST_ONCE)};
        Runnable sayHello = () -> publish(connection, mine + "/hello", hello, true);
        connection.connect(then(() -> connection.subscribe(inbox, then(sayHello, lost)), lost));
        return lost;
    }

    private JsonArray answers(String payload) {
        JsonArray answers = new JsonArray();
        for (JsonElement message : JsonParser.parseString(payload).getAsJsonArray()) {
            JsonObject answer = seats.answer(message.getAsJsonObject());
            if (answer != null) {
                answers.add(answer);
            }
        }
        return answers;
    }

    private static void publish(CallbackConnection connection, String topic, JsonArray messages, boolean retain) {
        connection.publish(topic, messages.toString().getBytes(UTF_8), QoS.AT_LEAST_ONCE, retain, null);
    }

    private static <T> Callback<T> then(Runnable next, CompletableFuture<Throwable> lost) {
        return new Callback<>() {
            public void onSuccess(T value) {
                next.run();
            }

            public void onFailure(Throwable failure) {
                lost.complete(failure);
            }
        };
    }

    private static String setting(String key, String fallback) {
        String value = System.getenv("NEGOBUS_" + key);
        return value == null || value.isEmpty() ? fallback : value;
    }
}
