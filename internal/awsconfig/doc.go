// Package awsconfig turns Iceberg's properties into the settings of an AWS
// client. What they leave out comes from the standard environment and profiles.
package awsconfig
