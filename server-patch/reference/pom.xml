<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.gridfork</groupId>
    <artifactId>server-patch</artifactId>
    <version>1</version>
  </parent>
  <artifactId>reference</artifactId>
  <description>Gridfork's own broker. Its main class is org.powertac.samplebroker.core.BrokerMain.</description>

  <properties>
    <!-- The Spring in broker-core scans these classes, and cannot read those of Java 25. -->
    <maven.compiler.release>17</maven.compiler.release>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.powertac</groupId>
      <artifactId>broker-core</artifactId>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
