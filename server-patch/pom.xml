<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.gridfork</groupId>
  <artifactId>server-patch</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <modules>
    <module>agent</module>
    <module>reference</module>
    <module>server</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2027-01-01T00:00:00Z</project.build.outputTimestamp>
    <maven.compiler.release>17</maven.compiler.release>
    <powertac.version>1.9.0</powertac.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.powertac</groupId>
        <artifactId>server-main</artifactId>
        <version>${powertac.version}</version>
      </dependency>
      <dependency>
        <groupId>org.powertac</groupId>
        <artifactId>broker-core</artifactId>
        <version>${powertac.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <finalName>gridfork-${project.artifactId}</finalName>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.13.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.2</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
