import io.delta.storage.HDFSLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Iterator;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Lets Spark commit to a table on a local disk beside other processes.
 *
 * <p>Delta's own store checks that a commit's name is free and then renames a file to it, which replaces a commit that
 * another process made in between. A hard link fails if the name is taken.
 */
public class LinkingLogStore extends HDFSLogStore {
  public LinkingLogStore(Configuration conf) {
    super(conf);
  }

  @Override
  public void write(Path path, Iterator<String> lines, Boolean overwrite, Configuration conf) throws IOException {
    if (overwrite) {
      super.write(path, lines, true, conf);
      return;
    }
    var commit = java.nio.file.Path.of(path.toUri().getPath());
    var draft = commit.resolveSibling("." + UUID.randomUUID() + ".tmp");
    try {
      Files.write(draft, (Iterable<String>) () -> lines);
      Files.createLink(commit, draft);
    } finally {
      Files.deleteIfExists(draft);
    }
  }
}
