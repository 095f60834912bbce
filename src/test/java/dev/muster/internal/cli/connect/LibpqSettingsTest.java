package dev.muster.internal.cli.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only reads settings; nothing here connects. */
class LibpqSettingsTest {
  @TempDir Path home;
  private final Map<String, String> environment = new HashMap<>();

  @BeforeEach
  void keepToTheDirectory() {
    environment.put("HOME", home.toString());
    environment.put("PGSYSCONFDIR", home.toString());
  }

  @Test
  void aServiceComesAfterTheUrlAndBeforeTheVariables() throws IOException {
    write(
        ".pg_service.conf",
        "[stag]\ndbname=no\n# a remark\n [staging]\r\nhost=s\n\n dbname=staging \ndbname=late\nuser=svc\n[next]\nport=1");
    environment.putAll(Map.of("PGHOST", "p", "PGDATABASE", "prod", "PGPORT", "7", "PGUSER", "env"));

    assertThat(read("service=staging").jdbcUrl()).isEqualTo("jdbc:postgresql://s:7/staging");
    assertThat(read("postgres://me@/?service=staging").properties()).containsEntry("user", "me");
    assertThat(read("jdbc:postgresql://?service=staging").jdbcUrl()).endsWith("//s:7/staging");
    environment.put("PGSERVICE", "staging");
    assertThat(DatabaseUrl.of("--url", null, environment).jdbcUrl()).endsWith("//s:7/staging");
    assertThat(read("service=stag").jdbcUrl()).endsWith("//p:7/no");
  }

  @Test
  void aServiceComesWholeFromTheFirstFileThatHasIt() throws IOException {
    write("pg_service.conf", "[a]\nhost=system\nport=1\n[b]\nhost=system");
    write(".pg_service.conf", "[b]\nhost=hidden");
    environment.put("PGSERVICEFILE", write("named", "[a]\nhost=named"));

    assertThat(read("service=a dbname=d").jdbcUrl()).endsWith("//named:5432/d");
    assertThat(read("service=b dbname=d").jdbcUrl()).endsWith("//system:5432/d");
  }

  @Test
  void filesSavedOnWindowsAreRead() throws IOException {
    write(".pg_service.conf", "\uFEFF[a]\r\nhost=db\r\ndbname=shop\r\n");
    write(".pgpass", "\uFEFFdb:*:shop:*:sé\r\n*:*:*:*:other\r\n");

    assertThat(read("service=a").jdbcUrl()).endsWith("//db:5432/shop");
    assertThat(read("service=a").properties()).containsEntry("password", "sé");
  }

  @Test
  void aServiceThatCannotBeReadIsRefused() throws IOException {
    write(".pg_service.conf", "[a]\npassword hunter\n[b]\nservice=a\n[c]\nldap://x/y?z=1");
    environment.put("PGHOST", "prod");

    refuses("service=typo", "'typo' is not in");
    refuses("service=a", "line 2");
    refuses("service=b", "another service");
    refuses("service=c", "LDAP");
    environment.put("PGSERVICEFILE", home.resolve("gone").toString());
    refuses("service=a", "PGSERVICEFILE");
  }

  @Test
  void anEmptyValueAndAListOfHostsHideTheVariables() {
    environment.putAll(Map.of("PGDATABASE", "prod", "PGPORT", "7"));

    assertThat(read("host=db user=me dbname=''").jdbcUrl()).endsWith("//db:7/me");
    assertThat(read("postgres://a,b").jdbcUrl()).endsWith("//a:5432,b:5432/prod");
  }

  @Test
  void hostaddrIsDialledAndTheHostFindsThePassword() throws IOException {
    String file =
        write("passwords", "#db:*:*:*:no\nother:*:*:*:no\ndb:5432:*:me:a\\:b\\\\\n*:*:*:*:late");
    environment.putAll(
        Map.of("PGHOSTADDR", "192.0.2.1", "PGPASSFILE", write("unused", "*:*:*:*:no")));

    DatabaseUrl url = read("host=db user=me passfile=" + file);

    assertThat(url.jdbcUrl()).endsWith("//192.0.2.1:5432/me");
    assertThat(url.properties()).containsEntry("password", "a:b\\");
  }

  @Test
  void oneHostsPasswordIsNotSentToAnother() throws IOException {
    write(".pgpass", "a:*:*:*:hunter\nb:*:*:*:hunter\nc:*:*:*:other");

    assertThat(read("host=a,b").properties()).containsEntry("password", "hunter");
    refuses("host=a,c", "hosts differ");
  }

  @Test
  void theDefaultCertificatesAreLibpqs() throws IOException {
    assertThat(read("host=db sslmode=require").properties()).containsEntry("sslmode", "require");
    String root = write(".postgresql/root.crt", "");
    String key = write(".postgresql/postgresql.key", "");

    assertThat(read("host=db sslmode=require").properties())
        .containsAllEntriesOf(Map.of("sslmode", "verify-ca", "sslrootcert", root, "sslkey", key));
    write(".postgresql/root.crl", "");
    refuses("host=db sslmode=require", "root.crl");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      require_auth=scram-sha-256,oauth |                            | requireAuth        | scram-sha-256
                                       | PGREQUIREAUTH=!password    | requireAuth        | !password
                                       | PGREQUIRESSL=1             | sslmode            | require
      requiressl=1                     | PGSSLMODE=disable          | sslmode            | require
      ssl=true                         | PGSSLMODE=disable          | sslmode            | verify-full
                                       | PGSSLROOTCERT=system       | sslmode            | verify-full
                                       | PGGSSENCMODE=require       | gssEncMode         | require
                                       | PGKRBSRVNAME=pg            | kerberosServerName | pg
                                       | PGLOADBALANCEHOSTS=random  | loadBalanceHosts   | true
      sslmode=require                  | PGSSLNEGOTIATION=direct    | sslNegotiation     | direct
      targetServerType=primary         | PGTARGETSESSIONATTRS=any   | targetServerType   | primary
      keepalives=0                     |                            | tcpKeepAlive       | false
      keepalives_idle=30               |                            | socketFactoryArg   | 30,0,0
      fallback_application_name=a      |                            | ApplicationName    | a
      fallback_application_name=a      | PGAPPNAME=b                | ApplicationName    | b
      sslcert=mine sslcertmode=disable |                            | sslcert            | ''
      """)
  void aSettingReachesTheDriver(String keywords, String variable, String name, String value) {
    assertThat(read(with(keywords, variable)).properties()).containsEntry(name, value);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      sslrootcert=system sslmode=require |                                  | too weak for sslrootcert=system
      sslnegotiation=direct              |                                  | too weak for sslnegotiation
      sslmode=verify-ca                  | PGSSLCRL=list                    | PGSSLCRL
      sslmode=verify-full sslcrldir=d    |                                  | sslcrldir
      sslmode=verify-full                | PGHOSTADDR=192.0.2.1             | hostaddr
      sslmode=requir                     |                                  | 'requir'
      sslmod=require                     |                                  | sslmod
      password=my hunter=2               |                                  | after its password
      port=1,2                           |                                  | differ in length
      require_auth=oauth                 |                                  | require_auth
      require_auth=md5,!none             |                                  | require_auth
      oauth_client_secret=hunter         |                                  | oauth_client_secret
      scram_client_key=hunter            |                                  | scram_client_key
      sslkeylogfile=keys                 |                                  | sslkeylogfile
      tcp_user_timeout=5                 |                                  | tcp_user_timeout
      replication=database               |                                  | replication
                                         | PGSSLCERTMODE=require            | PGSSLCERTMODE
                                         | PGSSLSNI=0                       | PGSSLSNI
                                         | PGSSLMINPROTOCOLVERSION=TLSv1.3  | PGSSLMINPROTOCOLVERSION
                                         | PGSSLMAXPROTOCOLVERSION=TLSv1.2  | PGSSLMAXPROTOCOLVERSION
                                         | PGMINPROTOCOLVERSION=3.2         | PGMINPROTOCOLVERSION
                                         | PGGSSDELEGATION=1                | PGGSSDELEGATION
                                         | PGCLIENTENCODING=LATIN1          | PGCLIENTENCODING
                                         | PGCONNECT_TIMEOUT=soon           | PGCONNECT_TIMEOUT
      """)
  void whatCannotBeHonouredIsRefusedByName(String keywords, String variable, String message) {
    refuses(with(keywords, variable), message);
  }

  @Test
  void whatAsksForNothingMoreIsAccepted() {
    assertThat(
            read("host=db client_encoding=utf8 sslsni=1 sslcompression=0 ssl_min_protocol_version=TLSv1.2 replication=off sslcrl=unused")
                .properties())
        .isEqualTo(read("host=db").properties());
  }

  @Test
  void aJdbcUrlMayCarryAnotherToolsSettingButNotAMisspeltOne() {
    assertThat(read("jdbc:postgresql://db/shop?useUnicode=true").jdbcUrl()).endsWith("/shop");
    refuses("jdbc:postgresql://db/shop?sslMode=require", "sslMode");
  }

  private String with(String keywords, String variable) {
    if (variable != null) {
      String[] sides = variable.split("=", 2);
      environment.put(sides[0], sides[1]);
    }
    return "host=db " + (keywords == null ? "" : keywords);
  }

  private DatabaseUrl read(String url) {
    return DatabaseUrl.of("--url", url, environment);
  }

  private void refuses(String url, String message) {
    assertThatThrownBy(() -> read(url))
        .isExactlyInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message)
        .hasMessageNotContaining("hunter");
  }

  private String write(String name, String text) throws IOException {
    Path file = home.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text).toString();
  }
}
