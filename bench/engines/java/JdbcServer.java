import java.io.File;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/**
 * Serves Iceberg's own REST servlet on a free loopback port, over a JdbcCatalog that is set up for speed.
 *
 * <p>Arguments: the warehouse, and the number of database connections. JDBC_URI names the database.
 */
public class JdbcServer {
  public static void main(String[] args) throws Exception {
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.initialize("default", Map.of(
        "uri", System.getenv("JDBC_URI"),
        "warehouse", args[0],
        "clients", args[1],
        "io-impl", PlainFiles.class.getName()));
    ServletContextHandler context = new ServletContextHandler(ServletContextHandler.NO_SESSIONS);
    context.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(catalog)), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(context);
    server.start();
    System.err.println("serving at http://127.0.0.1:" + server.getURI().getPort());
  }

  /** Takes the place of Hadoop's local file system, which starts a chmod process for each file that it writes. */
  public static class PlainFiles implements FileIO {
    private static File file(String location) {
      return new File(location.startsWith("file://") ? location.substring("file://".length()) : location);
    }

    @Override
    public InputFile newInputFile(String location) {
      return Files.localInput(file(location));
    }

    @Override
    public OutputFile newOutputFile(String location) {
      return Files.localOutput(file(location));
    }

    @Override
    public void deleteFile(String location) {
      file(location).delete();
    }
  }
}
