package redis.clients.jedis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.commands.ProtocolCommand;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Not Jedis: this directory has only the calls of Jedis 5 that docs/clients.md makes, since Debian
 * does not package it. Each command has a connection of its own, without a login or TLS.
 */
public class JedisPooled implements AutoCloseable {
    private final InetSocketAddress address;
    private final DefaultJedisClientConfig config;

    public JedisPooled(InetSocketAddress address, DefaultJedisClientConfig config) {
        this.address = address;
        this.config = config;
    }

    public Object sendCommand(ProtocolCommand command, String... words) {
        return send(2000, command, words);
    }

    public Object sendBlockingCommand(ProtocolCommand command, String... words) {
        return send(config.blockingTimeoutMs, command, words);
    }

    @Override
    public void close() {}

    private Object send(int timeoutMs, ProtocolCommand command, String[] words) {
        String request = "*" + (words.length + 1) + "\r\n" + bulk(new String(command.getRaw(), UTF_8));
        for (String word : words) request += bulk(word);
        try (var socket = new Socket(address.getAddress(), address.getPort())) {
            socket.setSoTimeout(timeoutMs);
            socket.getOutputStream().write(request.getBytes(UTF_8));
            return readReply(new DataInputStream(socket.getInputStream()));
        } catch (IOException error) {
            throw new JedisException(error.toString());
        }
    }

    private static String bulk(String word) {
        return "$" + word.getBytes(UTF_8).length + "\r\n" + word + "\r\n";
    }

    private static String readLine(DataInputStream input) throws IOException {
        var line = new ByteArrayOutputStream();
        for (byte next = input.readByte(); next != '\n'; next = input.readByte()) line.write(next);
        return line.toString(UTF_8).stripTrailing();
    }

    private static Object readReply(DataInputStream input) throws IOException {
        byte type = input.readByte();
        String line = readLine(input);
        if (type == '-') throw new JedisException(line);
        if (type == '+') return line.getBytes(UTF_8);
        if (type == ':') return Long.valueOf(line);
        int length = Integer.parseInt(line);
        if (length < 0) return null;
        if (type == '$') {
            byte[] bytes = input.readNBytes(length);
            readLine(input);
            return bytes;
        }
        List<Object> items = new ArrayList<>();
        while (items.size() < length) items.add(readReply(input));
        return items;
    }
}
