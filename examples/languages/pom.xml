<?xml version="1.0" encoding="UTF-8"?>
<!-- The runtimes of the languages that live on the JVM. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>gyre</groupId>
  <artifactId>language-examples</artifactId>
  <version>0</version>
  <properties>
    <graal.version>24.2.1</graal.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.graalvm.polyglot</groupId>
      <artifactId>polyglot</artifactId>
      <version>${graal.version}</version>
    </dependency>
    <dependency>
      <groupId>org.graalvm.polyglot</groupId>
      <artifactId>js-community</artifactId>
      <version>${graal.version}</version>
      <type>pom</type>
    </dependency>
    <dependency>
      <groupId>org.graalvm.polyglot</groupId>
      <artifactId>python-community</artifactId>
      <version>${graal.version}</version>
      <type>pom</type>
    </dependency>
    <dependency>
      <groupId>org.jruby</groupId>
      <artifactId>jruby-complete</artifactId>
      <version>9.4.12.0</version>
    </dependency>
  </dependencies>
</project>
