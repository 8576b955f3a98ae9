package redis.clients.jedis.exceptions;

/** Part of the stand-in for Jedis. */
public class JedisException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public JedisException(String message) {
        super(message);
    }
}
