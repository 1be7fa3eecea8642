// Package console tests the server's web console in headless Chromium, which it finds
// on the PATH. With -screenshots FOLDER, the tests keep a picture of each page.
package console
