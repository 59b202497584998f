import java.net.InetSocketAddress;
import java.util.HashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;

/** Serves Iceberg's reference REST catalog on loopback. The arguments are a port, and JdbcCatalog's properties as name=value. */
public class IcebergCatalog {
  public static void main(String[] args) throws Exception {
    var properties = new HashMap<String, String>();
    for (int i = 1; i < args.length; i++) {
      var property = args[i].split("=", 2);
      properties.put(property[0], property[1]);
    }
    // Hadoop's usual local file system leaves a .crc file beside each file.
    var hadoop = new Configuration();
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    var catalog = new JdbcCatalog();
    catalog.setConf(hadoop);
    catalog.initialize("standin", properties);

    var context = new ServletContextHandler();
    context.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(catalog)), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    // A control character parts the levels of a namespace, and Jetty refuses one in a path by default.
    server.getConnectors()[0].getConnectionFactory(HttpConnectionFactory.class).getHttpConfiguration()
        .setUriCompliance(UriCompliance.DEFAULT.with("namespaces", UriCompliance.Violation.SUSPICIOUS_PATH_CHARACTERS));
    server.setHandler(context);
    server.start();
    server.join();
  }
}
