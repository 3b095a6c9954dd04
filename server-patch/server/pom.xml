<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.gridfork</groupId>
    <artifactId>server-patch</artifactId>
    <version>1</version>
  </parent>
  <artifactId>server</artifactId>
  <packaging>pom</packaging>
  <description>Gathers the stock Power TAC server into target/lib.</description>

  <dependencies>
    <dependency>
      <groupId>org.powertac</groupId>
      <artifactId>server-main</artifactId>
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
