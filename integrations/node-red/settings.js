// Runs refund.json as it is. Its endpoints have no password, so they stay on loopback.
module.exports = {
  flowFile: `${__dirname}/refund.json`,
  userDir: __dirname,
  readOnly: true,
  uiHost: "127.0.0.1",
  uiPort: Number(process.env.NODE_RED_PORT ?? 1880),
  httpAdminRoot: false,
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
  editorTheme: { palette: { catalogues: [] } },
  externalModules: {
    autoInstall: false,
    palette: { allowInstall: false },
    modules: { allowInstall: false },
  },
};
