import java.io.File;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/**
 * Usage: Hdfs FOLDER. Runs HDFS with two NameNodes, of which the second is active, until its input
 * ends. It prints "up" once FOLDER/hdfs-site.xml says how to reach them.
 */
final class Hdfs {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, new File(args[0], "data"))
            .nnTopology(MiniDFSNNTopology.simpleHATopology())
            .numDataNodes(1)
            .build();
    cluster.transitionToActive(1);

    Configuration site = new Configuration(false);
    site.set("dfs.nameservices", "mini");
    site.set("dfs.ha.namenodes.mini", "n0,n1");
    site.set("dfs.replication", "1");
    site.set(
        "dfs.client.failover.proxy.provider.mini",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
    for (int index = 0; index < 2; ++index) {
      var node = cluster.getNameNode(index);
      site.set(
          "dfs.namenode.rpc-address.mini.n" + index,
          "127.0.0.1:" + node.getNameNodeAddress().getPort());
      site.set(
          "dfs.namenode.http-address.mini.n" + index,
          "127.0.0.1:" + node.getHttpAddress().getPort());
    }
    try (OutputStream out = Files.newOutputStream(Path.of(args[0], "hdfs-site.xml"))) {
      site.writeXml(out);
    }
    System.out.println("up");
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
