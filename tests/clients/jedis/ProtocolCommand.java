package redis.clients.jedis.commands;

/** Part of the stand-in for Jedis. */
public interface ProtocolCommand {
    byte[] getRaw();
}
