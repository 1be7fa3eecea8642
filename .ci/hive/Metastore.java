import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's own metastore handler on loopback. Hive's main would listen on every address. */
public class Metastore {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    conf.set("fs.mem.impl", MemoryStore.class.getName());
    TxnDbUtil.prepDb(conf); // the lock tables
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    handler.get_all_tables("default");
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
    var server = new TThreadPoolServer.Args(new TServerSocket(address));
    new TThreadPoolServer(server.processor(new TSetIpAddressProcessor<>(handler))).serve();
  }

  /** A metastore makes each table's folder, so it needs somewhere to make those of the tests' mem://lake. */
  public static class MemoryStore extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("mem://lake");
    }

    @Override
    protected void checkPath(Path path) {}

    @Override
    public File pathToFile(Path path) {
      return new File("mem", path.toUri().getPath()).getAbsoluteFile();
    }
  }
}
